//! A chart of the ratios, on a logarithmic scale.

use svg::node::element::{Circle, Group, Line, Rectangle, Text};
use svg::{Document, Node};

use super::{Comparison, Section, Verdict, short};
use crate::case::{Target, metric};
use crate::statistics::Spread;

const WIDTH: f64 = 960.0;
const MARGIN: f64 = 16.0;
const HEADER: f64 = 84.0;
const LINE: f64 = 17.0;
const PLOT_LEFT: f64 = 380.0;
const PLOT_RIGHT: f64 = 780.0;
/// The ends of the scale are 1/16 and 16.
const DOUBLINGS: i32 = 4;

const INK: &str = "#1f2328";
const GREY: &str = "#6e7781";
const GRID: &str = "#d8dee4";
const BLUE: &str = "#0969da";
const ORANGE: &str = "#d1580a";

pub(crate) fn svg(sections: &[Section]) -> String {
    let mut rows = Group::new();
    let mut y = HEADER;
    for section in sections {
        let comparisons = section.comparisons();
        // Counts have no ratio; the tables give them.
        let drawn: Vec<_> = comparisons
            .iter()
            .filter_map(|line| Some((line, line.ratio?)))
            .collect();
        if !drawn.is_empty() {
            y += LINE * 1.4;
            rows.append(text(section.title, MARGIN, y).set("font-weight", "bold"));
        }
        for (comparison, ratio) in drawn {
            y += LINE;
            rows.append(row(comparison, ratio, y));
        }
    }
    let height = (y + 2.5 * LINE).round();
    let title = "How many times better Poolsmith is than the best peer";
    let key = "Dot: median ratio. Line: range over rounds or runs. Black tick: target. \
               Blue: met. Hollow orange: missed. Grey: no target. p: producers. w: workers.";
    let document = Document::new()
        .set("viewBox", (0.0, 0.0, WIDTH, height))
        .set("width", WIDTH)
        .set("height", height)
        .set("font-family", "Helvetica, Arial, sans-serif")
        .set("font-size", 12)
        .add(
            Rectangle::new()
                .set("width", WIDTH)
                .set("height", height)
                .set("fill", "white"),
        )
        .add(
            text(title, MARGIN, 24.0)
                .set("font-size", 17)
                .set("font-weight", "bold"),
        )
        .add(text(key, MARGIN, 46.0).set("fill", GREY))
        .add(scale(y + LINE / 2.0))
        .add(rows);
    format!("{document}\n")
}

fn scale(bottom: f64) -> Group {
    let mut scale = Group::new().set("text-anchor", "middle");
    for doublings in -DOUBLINGS..=DOUBLINGS {
        let at = x(2f64.powi(doublings));
        let (label, colour) = match doublings {
            ..0 => (format!("1/{}", 1 << -doublings), GRID),
            0 => ("level".to_owned(), GREY),
            _ => (format!("{}x", 1 << doublings), GRID),
        };
        scale.append(line((at, HEADER), (at, bottom), colour, 1));
        scale.append(text(&label, at, HEADER - 10.0));
        scale.append(text(&label, at, bottom + 12.0));
    }
    scale
}

fn row(comparison: &Comparison, ratio: Spread, y: f64) -> Group {
    let (colour, fill) = match comparison.verdict() {
        Some(Verdict::Met) => (BLUE, BLUE),
        Some(_) => (ORANGE, "white"),
        None => (GREY, GREY),
    };
    let label = match comparison.check.metric {
        metric::COST | metric::BURST => comparison.label.clone(),
        other => format!("{}, {other}", comparison.label),
    };
    let peer = comparison.peer.map_or("", |(name, _)| name);
    let mut row = Group::new()
        .add(text(&label, 2.0 * MARGIN, y))
        .add(line((x(ratio.min), y), (x(ratio.max), y), colour, 2))
        .add(text(
            &format!("{}x {peer}", short(ratio.median)),
            PLOT_RIGHT + MARGIN,
            y,
        ));
    if let Target::Ratio(least) = comparison.check.target {
        row.append(line((x(least), y - 7.0), (x(least), y + 7.0), INK, 2));
    }
    let dot = Circle::new()
        .set("cx", x(ratio.median))
        .set("cy", y.round())
        .set("r", 4);
    row.add(
        dot.set("fill", fill)
            .set("stroke", colour)
            .set("stroke-width", 2),
    )
}

/// A ratio beyond the scale is drawn at its end.
fn x(ratio: f64) -> f64 {
    let share = (ratio.log2() / f64::from(2 * DOUBLINGS) + 0.5).clamp(0.0, 1.0);
    (PLOT_LEFT + share * (PLOT_RIGHT - PLOT_LEFT)).round()
}

/// Text whose middle is at height `y`.
fn text(content: &str, x: f64, y: f64) -> Text {
    Text::new(content)
        .set("x", x)
        .set("y", y.round() + 4.0)
        .set("fill", INK)
}

fn line(from: (f64, f64), to: (f64, f64), colour: &str, width: u32) -> Line {
    let line = Line::new().set("x1", from.0).set("y1", from.1.round());
    let line = line.set("x2", to.0).set("y2", to.1.round());
    line.set("stroke", colour).set("stroke-width", width)
}
