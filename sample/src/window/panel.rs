//! Boxes of text over the picture.

use macroquad::color::Color;
use macroquad::math::{Rect, Vec2, vec2};
use macroquad::shapes::draw_rectangle;
use macroquad::text::draw_text;

// The built-in font is a bitmap of this size, with cells of one width.
const FONT_SIZE: f32 = 16.0;
const CHARACTER_WIDTH: f32 = 7.0;
const LINE_HEIGHT: f32 = 16.0;
const PADDING: f32 = 8.0;
const HANGING_INDENT: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Heading,
    Plain,
    Faint,
    Good,
    Bad,
}

impl Tone {
    fn color(self) -> Color {
        Color::from_hex(match self {
            Self::Heading => 0xffd166,
            Self::Plain => 0xeaf6ff,
            Self::Faint => 0x8fb8cf,
            Self::Good => 0x8ff0b0,
            Self::Bad => 0xff9c8f,
        })
    }
}

/// Lines of text, wrapped to a number of columns.
#[derive(Debug)]
pub struct Panel {
    columns: usize,
    lines: Vec<(Tone, String)>,
}

impl Panel {
    /// An empty panel that is at most `width` pixels wide.
    pub fn new(width: f32) -> Self {
        Self { columns: (((width - 2.0 * PADDING) / CHARACTER_WIDTH) as usize).max(1), lines: Vec::new() }
    }

    pub fn write(&mut self, tone: Tone, text: impl AsRef<str>) {
        for line in text.as_ref().split('\n') {
            let characters: Vec<char> = line.chars().collect();
            let mut rest = &characters[..];
            let mut indent = 0;
            while indent + rest.len() > self.columns {
                let room = self.columns - indent;
                let end = rest[..room]
                    .iter()
                    .rposition(|&c| c == ' ')
                    .filter(|&at| at > room / 2)
                    .map_or(room, |at| at + 1);
                self.push(tone, indent, &rest[..end]);
                rest = &rest[end..];
                indent = HANGING_INDENT.min(self.columns - 1);
            }
            self.push(tone, indent, rest);
        }
    }

    fn push(&mut self, tone: Tone, indent: usize, characters: &[char]) {
        self.lines.push((tone, " ".repeat(indent) + &String::from_iter(characters)));
    }

    /// Keeps the lines that fit in `height` pixels, from line `first` or the last page. Gives the line used.
    pub fn scroll(&mut self, first: usize, height: f32) -> usize {
        let rows = ((height - 2.0 * PADDING) / LINE_HEIGHT) as usize;
        let first = first.min(self.lines.len().saturating_sub(rows));
        self.lines.drain(..first);
        self.lines.truncate(rows);
        first
    }

    pub fn size(&self) -> Vec2 {
        let longest = self.lines.iter().map(|(_, line)| line.chars().count()).max().unwrap_or(0);
        vec2(longest as f32 * CHARACTER_WIDTH, self.lines.len() as f32 * LINE_HEIGHT) + 2.0 * PADDING
    }

    /// Draws the text in a box that is just large enough.
    pub fn draw_at(&self, corner: Vec2) {
        self.draw_in(Rect::new(corner.x, corner.y, self.size().x, self.size().y), 0.7);
    }

    pub fn draw_in(&self, area: Rect, opacity: f32) {
        draw_rectangle(area.x, area.y, area.w, area.h, Color::new(0.0, 0.04, 0.09, opacity));
        for (row, (tone, line)) in self.lines.iter().enumerate() {
            let baseline = area.y + PADDING + (row as f32 + 0.75) * LINE_HEIGHT;
            draw_text(line, (area.x + PADDING).round(), baseline.round(), FONT_SIZE, tone.color());
        }
    }
}
