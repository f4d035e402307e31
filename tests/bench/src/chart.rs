//! The results as bars on a logarithmic axis.

use crate::measure::Comparison;

const LINE: f64 = 22.0;
const WIDTH: f64 = 940.0;
/// Where a ratio of one lies.
const LEVEL: f64 = 520.0;
const PER_DOUBLING: f64 = 52.0;

fn x_of(ratio: f64) -> f64 {
    LEVEL + ratio.log2().clamp(-3.0, 6.0) * PER_DOUBLING
}

pub fn svg(results: &[Comparison]) -> String {
    let bars: Vec<_> =
        results.iter().filter_map(|result| Some((result.row.spec(), result.ratio()?))).collect();
    let height = (bars.len() + 3) as f64 * LINE;
    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{WIDTH}' height='{height}' font-family='sans-serif' font-size='12'>\n\
         <rect width='100%' height='100%' fill='white'/>\n\
         <text x='10' y='18' font-weight='bold'>How many times faster Kiln is than the best peer</text>\n"
    );
    for ratio in [0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0, 32.0] {
        let (x, colour) = (x_of(ratio), if ratio == 1.0 { "#333" } else { "#ddd" });
        svg += &format!("<path d='M{x} {} V{height}' stroke='{colour}'/>", LINE * 2.0);
        svg += &format!("<text x='{x}' y='{}' text-anchor='middle'>{ratio}×</text>\n", LINE * 1.8);
    }
    for (line, (spec, (rival, ratio))) in (2..).zip(bars) {
        let (top, end) = (f64::from(line) * LINE + 4.0, x_of(ratio));
        let colour = if ratio >= 1.0 { "#2a8f5c" } else { "#c8453c" };
        let (left, right, baseline) = (end.min(LEVEL), end.max(LEVEL), top + 12.0);
        svg += &format!("<text x='10' y='{baseline}'>{}</text>", spec.title.replace('`', ""));
        svg += &format!(
            "<rect x='{left:.1}' y='{top}' width='{:.1}' height='15' fill='{colour}'/>",
            right - left
        );
        svg += &format!("<text x='{:.1}' y='{baseline}'>{ratio:.2}× {rival}</text>\n", right + 6.0);
    }
    svg + "</svg>\n"
}
