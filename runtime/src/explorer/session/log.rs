//! The log of recent change sets and errors.

use std::collections::VecDeque;
use std::fmt::{self, Display, Write};

use kiln_ecs_base::diagnostic::Result;
use serde_json::{Value, json};

use crate::app::App;
use crate::live::Reload;
#[cfg(feature = "reload")]
use crate::reload::CodeReload;

const MAX_ENTRIES: usize = 100;
const MAX_TEXT_BYTES: usize = 8 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Patch,
    Warning,
    Error,
    Notice,
    #[cfg(feature = "reload")]
    Code,
}

struct Entry {
    kind: Kind,
    frame: u64,
    title: String,
    text: String,
    /// How often the entry has repeated. A failing system usually fails in every frame.
    times: u64,
}

#[derive(Default)]
pub(in crate::explorer) struct Log {
    entries: VecDeque<Entry>,
    /// How many entries have ever been logged, not counting repeats.
    pub(in crate::explorer) count: u64,
    /// The latest thing that the page has to say at once, and how many there have been.
    pub(in crate::explorer) notice: Option<(u64, String)>,
    /// The frame that new entries belong to.
    frame: u64,
    has_seen_frame: bool,
    /// The frame in which `CodeReload` events were last read, and how many there were. They pile up during a pause.
    #[cfg(feature = "reload")]
    code_events_read: (u64, usize),
}

/// A buffer that stops the formatting when it is full, since a change set may have a million lines.
struct Limited(String);

impl Write for Limited {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0 += &text[..text.floor_char_boundary(MAX_TEXT_BYTES.saturating_sub(self.0.len()))];
        if self.0.len() + 4 < MAX_TEXT_BYTES { Ok(()) } else { Err(fmt::Error) }
    }
}

impl Log {
    fn note(&mut self, kind: Kind, title: String, text: impl Display) {
        let mut limited = Limited(String::new());
        if write!(limited, "{text}").is_err() {
            limited.0.push('…');
        }
        let text = limited.0;
        let frame = self.frame;
        match self.entries.front_mut() {
            Some(last) if last.kind == kind && last.title == title && last.text == text => last.times += 1,
            _ => {
                self.entries.truncate(MAX_ENTRIES - 1);
                self.entries.push_front(Entry { kind, frame, title, text, times: 1 });
                self.count += 1;
            }
        }
    }

    pub(in crate::explorer) fn notify(&mut self, frame: u64, text: String) {
        self.frame = frame;
        self.note(Kind::Notice, "Timeline".to_owned(), &text);
        self.notice = Some((self.notice.as_ref().map_or(1, |(number, _)| number + 1), text));
    }

    pub(super) fn note_frame(&mut self, app: &App, frame: u64, outcome: &Result<()>) {
        self.frame = frame;
        if !std::mem::replace(&mut self.has_seen_frame, true) {
            for warning in app.world().scenes().flat_map(|scene| app.scene_warnings(scene)) {
                self.note(Kind::Warning, "Warning".to_owned(), warning);
            }
        }
        app.reloads().iter().for_each(|reload| self.note_reload(app, reload));
        #[cfg(feature = "reload")]
        self.note_code(app);
        if let Err(error) = outcome {
            self.note(Kind::Error, "Error".to_owned(), error);
        }
    }

    fn note_reload(&mut self, app: &App, reload: &Reload) {
        let file = reload.scene.path(app.world()).and_then(|path| path.file_name());
        let file = file.map_or("A scene".into(), |name| name.to_string_lossy());
        match &reload.outcome {
            Ok(report) => {
                let title = format!("{file} was patched in {:.1?}", report.duration);
                self.note(Kind::Patch, title, &report.pass.changes);
                for warning in report.pass.warnings.iter().chain(&report.patch.warnings) {
                    self.note(Kind::Warning, file.to_string(), warning);
                }
            }
            Err(error) => self.note(Kind::Error, format!("{file} was not patched"), error),
        }
    }

    #[cfg(feature = "reload")]
    fn note_code(&mut self, app: &App) {
        let events = app.world().events::<CodeReload>();
        if events.is_empty() {
            return;
        }
        let frame = self.frame;
        let (last_frame, count) = std::mem::replace(&mut self.code_events_read, (frame, events.len()));
        for event in events.iter().skip(if last_frame == frame { count } else { 0 }) {
            match event {
                CodeReload::Building => self.note(Kind::Code, "Building".to_owned(), ""),
                CodeReload::Failed { error: reason } => {
                    self.note(Kind::Error, "The old code goes on".to_owned(), reason)
                }
                CodeReload::Unchanged => self.note(Kind::Code, "The program is unchanged".to_owned(), ""),
                CodeReload::Restarted => {
                    self.note(Kind::Code, "The new code runs".to_owned(), app.resume_report())
                }
            }
        }
    }

    pub(in crate::explorer) fn has_failed_last(&self) -> bool {
        self.entries.front().is_some_and(|entry| entry.kind == Kind::Error)
    }

    /// Newest first.
    pub(in crate::explorer) fn to_json(&self) -> Value {
        let describe = |Entry { kind, frame, title, text, times }: &Entry| {
            let kind = match kind {
                Kind::Patch => "patch",
                Kind::Warning => "warning",
                Kind::Error => "error",
                Kind::Notice => "notice",
                #[cfg(feature = "reload")]
                Kind::Code => "code",
            };
            json!({ "kind": kind, "frame": frame, "title": title, "text": text, "times": times })
        };
        self.entries.iter().map(describe).collect()
    }
}
