//! Lays out one workload: first across its loads, then each load by itself.

use itertools::Itertools;
use maud::{Markup, html};

use super::workload::Workload;
use super::{figures, heat, table};
use crate::stats::Group;
use crate::text::printable;

pub(super) fn workload(workload: &Workload<'_>) -> Markup {
    html! {
        h2 { "Workload: " (printable(&workload.title())) }
        @if workload.groups.len() > 1 {
            div.across {
                (legend(workload, None))
                div.grid { @for chart in figures::against_load(workload) { (chart) } }
            }
        } @else if !workload.groups[0].load.is_closed() {
            p.aside { "Latency against offered load is drawn when the plan lists several rates." }
        }
        @for group in workload.planned() {
            details open[std::ptr::eq(group, workload.focus())] {
                summary { h3 { (printable(&group.label())) } " " span.aside { (group.ranked_by()) } }
                (load(workload, group))
            }
        }
    }
}

fn load<'a>(workload: &Workload<'a>, group: &'a Group<'a>) -> Markup {
    let is_one_size = group
        .rows
        .iter()
        .map(|row| row.pool.max_threads)
        .all_equal();
    html! {
        (legend(workload, Some(group)))
        div.grid {
            @if !is_one_size { (figures::throughput(workload, group)) }
            (heat::heat_map(workload, group))
            (figures::percentiles(workload, group))
            (figures::loss(workload, group))
            @for chart in figures::over_time(workload, group) { (chart) }
        }
        @if is_one_size {
            p.aside { "Throughput against threads is drawn when the plan lists several thread counts." }
        }
        (table::configurations(workload, group))
        @if group.load.class_names().next().is_some() { (table::classes(workload, group)) }
    }
}

/// Under one load, each leader has its figures beside it.
fn legend<'a>(workload: &Workload<'a>, group: Option<&'a Group<'a>>) -> Markup {
    let has_others =
        group.is_some_and(|group| group.rows.iter().any(|row| workload.mark(row).is_none()));
    let mut groups = group
        .map_or(workload.groups.clone(), |group| vec![group])
        .into_iter();
    let has_saturated = groups.any(|group| group.rows.iter().any(|row| row.total.saturated));
    html! {
        ul.legend {
            @for leader in &workload.leaders {
                li {
                    (leader.mark.swatch())
                    span {
                        (printable(&leader.pool.label()))
                        @if let Some(row) = group.and_then(|group| leader.row(group)) {
                            small { (table::brief(row)) }
                        }
                    }
                }
            }
        }
        p.aside {
            @if has_others { "Grey dots are the other configurations. " }
            @if has_saturated { "A hollow mark is saturated. " }
            "Lines are nudged sideways so that none hides another."
        }
    }
}
