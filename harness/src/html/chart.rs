//! Draws series of points as inline SVG.

use itertools::Itertools;
use maud::{Markup, Render, html};

use super::axis::{Axis, Scale};
use super::mark::Mark;
use crate::stats::Estimate;

const WIDTH: f64 = 440.0;
const HEIGHT: f64 = 286.0;
const LEFT: f64 = 68.0;
const RIGHT: f64 = WIDTH - 32.0;
const TOP: f64 = 30.0;
const BOTTOM: f64 = HEIGHT - 54.0;
/// An interval stretches the axis to this multiple of the largest value at most, then runs off it.
const WHISKER_REACH: f64 = 1.5;

pub(super) struct Chart {
    pub title: &'static str,
    pub caption: &'static str,
    pub x: Axis,
    pub y: Axis,
    /// The first is drawn on top.
    pub series: Vec<Series>,
    /// A level to draw across the chart.
    pub target: Option<f64>,
}

pub(super) struct Series {
    pub mark: Mark,
    /// How far to draw it to the side, lest it hide another series at the same values of x.
    pub nudge: f64,
    pub joined: bool,
    pub points: Vec<Point>,
}

pub(super) struct Point {
    pub x: f64,
    pub y: Estimate,
    /// What hovering over the point says. One without is only a bend in the line.
    pub tip: Option<String>,
    /// Drawn hollow, since the figure only reflects the trial's length.
    pub saturated: bool,
}

impl Point {
    pub(super) fn bend(x: f64, value: f64) -> Self {
        Self {
            x,
            y: Estimate::bare(value),
            tip: None,
            saturated: false,
        }
    }
}

impl Chart {
    fn points(&self) -> impl Iterator<Item = &Point> + Clone {
        self.series.iter().flat_map(|series| &series.points)
    }

    fn frame(&self) -> Frame {
        let values = self.points().map(|point| point.y.value);
        let most = values.clone().fold(0.0, f64::max);
        let highs = self
            .points()
            .filter_map(|point| Some(point.y.interval?.1.min(WHISKER_REACH * most)));
        // A target far above the data would only flatten it.
        let target = self.target.filter(|target| *target < 3.0 * most);
        Frame {
            x: Scale::fit(self.x.spacing, self.points().map(|point| point.x)),
            y: Scale::fit(self.y.spacing, values.chain(highs).chain(target)),
            target,
        }
    }

    fn svg(&self) -> Markup {
        let frame = self.frame();
        let title = |axis: Axis, scale: &Scale| match scale.logarithmic {
            true => format!("{} (log scale)", axis.title),
            false => axis.title.to_owned(),
        };
        html! {
            svg.chart viewBox={ "0 0 " (WIDTH) " " (HEIGHT) } role="img" aria-label=(self.title) {
                @for &tick in &frame.y.ticks {
                    @let y = frame.y(tick);
                    path.rule d={ "M" (LEFT) " " (y) "H" (RIGHT) } {}
                    text x=(LEFT - 8.0) y=(y) dy=".35em" text-anchor="end" { ((self.y.format)(tick)) }
                }
                @for (index, &tick) in frame.x.ticks.iter().enumerate() {
                    @let is_spare = frame.x.ticks.len() > 5 && index % 2 == 1;
                    @let x = frame.x(tick);
                    path.rule d={ "M" (x) " " (TOP) "V" (BOTTOM + 4.0) } {}
                    text.spare[is_spare] x=(x) y=(BOTTOM + 25.0) text-anchor="middle" {
                        ((self.x.format)(tick))
                    }
                }
                text.axis x="2" y="14" { (title(self.y, &frame.y)) }
                text.axis x=((LEFT + RIGHT) / 2.0) y=(HEIGHT - 5.0) text-anchor="middle" {
                    (title(self.x, &frame.x))
                }
                @if let Some(target) = frame.target {
                    @let y = frame.y(target);
                    path.target d={ "M" (LEFT) " " (y) "H" (RIGHT) } {}
                    text x=(LEFT + 4.0) y=(y) dy=(if y < TOP + 20.0 { "1.1em" } else { "-.4em" }) { "target" }
                }
                @for series in self.series.iter().rev() { (frame.series(series)) }
            }
        }
    }
}

impl Render for Chart {
    fn render(&self) -> Markup {
        html! {
            figure {
                figcaption { h4 { (self.title) } p { (self.caption) } }
                @if self.points().next().is_some() {
                    (self.svg())
                } @else {
                    p.empty { "There are no figures to draw." }
                }
            }
        }
    }
}

/// Maps data to the picture.
struct Frame {
    x: Scale,
    y: Scale,
    target: Option<f64>,
}

impl Frame {
    fn x(&self, value: f64) -> f64 {
        tenths(LEFT + (RIGHT - LEFT) * self.x.place(value))
    }

    fn y(&self, value: f64) -> f64 {
        tenths(BOTTOM - (BOTTOM - TOP) * self.y.place(value))
    }

    fn series(&self, series: &Series) -> Markup {
        let Series {
            mark,
            nudge,
            joined,
            points,
        } = series;
        let corners = points
            .iter()
            .map(|p| format!("{},{}", self.x(p.x), self.y(p.y.value)));
        html! {
            g color=(mark.colour) transform={ "translate(" (nudge) ")" } {
                @if *joined {
                    polyline points=(corners.format(" ").to_string()) stroke-dasharray=(mark.dashes) {}
                }
                @for point in points {
                    @if let Some(interval) = point.y.interval {
                        path.whisker d=(self.whisker(point.x, interval)) {}
                    }
                    @if let Some(tip) = &point.tip {
                        @let shape = mark.path_at(self.x(point.x), self.y(point.y.value));
                        path.point.hollow[point.saturated] d=(shape) { title { (tip) } }
                    }
                }
            }
        }
    }

    /// An end that lies off the scale gets no cap.
    fn whisker(&self, x: f64, (low, high): (f64, f64)) -> String {
        let x = self.x(x);
        let caps = [low, high].into_iter().filter(|end| self.y.covers(*end));
        let caps = caps
            .map(|end| format!("M{x} {}m-3 0h6", self.y(end)))
            .join("");
        format!("M{x} {}V{}{caps}", self.y(low), self.y(high))
    }
}

fn tenths(value: f64) -> f64 {
    (value * 10.0).round() / 10.0
}
