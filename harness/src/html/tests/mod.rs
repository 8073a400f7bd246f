mod browser;
mod fixture;

use fixture::{results, with_hostile_names};

use crate::stats::Report;
use crate::store::{Results, Tuning};

fn page(results: &Results) -> String {
    super::page(&Report::new(results))
}

/// The text from the first `start` to the next `end`.
fn between<'a>(page: &'a str, start: &str, end: &str) -> &'a str {
    let (_, rest) = page
        .split_once(start)
        .unwrap_or_else(|| panic!("no {start}"));
    rest.split_once(end).unwrap_or_else(|| panic!("no {end}")).0
}

#[test]
fn the_conclusion_comes_first_and_every_chart_follows() {
    let page = page(&results(&[2, 4], &[500, 1500]));
    assert!(between(&page, "<main>", "</section>").contains("best is array(16), abort, 4 threads"));
    let titles = [
        "Latency against offered load",
        "Loss against offered load",
        "Throughput against threads",
        "Latency percentiles",
        "Loss against latency",
        "Queue depth over time",
        "Threads over time",
    ];
    for title in titles {
        let chart = between(&page, &format!("<h4>{title}</h4>"), "</figure>");
        assert!(
            chart.contains("<svg class=\"chart\"") && chart.contains("point"),
            "{title}"
        );
    }
    assert!(between(&page, titles[0], "</figure>").contains("whisker"));
    assert_eq!(
        between(&page, "Queue by policy", "</table>")
            .matches("<strong>")
            .count(),
        20
    );
    assert_eq!(
        between(&page, "<tbody>", "</tbody>")
            .matches("<tr>")
            .count(),
        40
    );
}

#[test]
fn the_table_gives_loss_with_its_interval() {
    // Two threads finish 1000 and 999 of 2000 tasks; the interval is t(1) = 12.7 times 0.025%.
    let page = page(&results(&[2], &[2000]));
    assert!(between(&page, "<tbody>", "</tr>").contains(">50%<small>49.7–50.3%</small>"));
}

#[test]
fn names_stay_text() {
    let page = page(&with_hostile_names(results(&[2], &[500, 1500])));
    assert!(page.contains("&lt;b class=injected&gt;&amp;amp;"));
    assert!(!page.contains("<b class") && !page.contains('\u{202e}'));
    assert_eq!(page.matches("</script>").count(), 1);
}

#[test]
fn the_page_refers_to_nothing_outside_it() {
    let page = page(&results(&[2], &[500]));
    for outside in ["://", "src=", "url(", "@import"] {
        assert!(!page.contains(outside), "{outside}");
    }
}

#[test]
fn distorted_figures_are_not_drawn() {
    let mut results = results(&[2, 4], &[500, 1500]);
    for trial in &mut results.trials {
        (trial.measurement.speedup, trial.measurement.timer_error_us) = (100.0, 400.0);
    }
    let page = page(&results);
    assert!(page.contains(">distorted<") && !page.contains("<svg class=\"chart\""));
    assert!(!between(&page, "<tbody>", "</tbody>").contains(" ms"));
}

#[test]
fn a_tuning_leads_with_its_choice_even_if_others_rank_higher() {
    let mut results = results(&[2, 4], &[500]);
    let choice = results
        .run
        .design
        .pools
        .iter()
        .rposition(|pool| pool.max_threads == 2);
    let label = results.run.design.pools[choice.unwrap()].label();
    let (ties, headroom) = (Vec::new(), Vec::new());
    results.tuning = Some(Tuning {
        choice,
        ties,
        nearest: None,
        planned_loads: 1,
        headroom,
        complete: true,
        seconds: 1.0,
        ..Tuning::default()
    });
    let page = page(&results);
    assert!(between(&page, "<main>", "</section>").contains("max_threads = 2"));
    assert!(between(&page, "class=\"legend\"", "</li>").contains(&label));
    assert!(between(&page, "<tbody>", "</tr>").contains(">chosen<"));
}

#[test]
fn a_run_that_was_cut_short_still_gives_a_page() {
    let mut results = results(&[2], &[500, 1500]);
    for trials in [41, 1] {
        results.trials.truncate(trials);
        let page = page(&results);
        assert!(page.contains("<svg class=\"chart\"") && !page.contains("NaN"));
    }
    results.trials.clear();
    assert!(page(&results).contains("No trial finished"));
}

#[test]
fn each_load_stands_out_in_the_conclusion_also_with_an_objective() {
    let mut results = results(&[2], &[500, 1500]);
    results.run.design.objective.overall.max_loss = Some(0.5);
    let page = page(&results);
    let conclusion = between(&page, "<main>", "</section>");
    assert_eq!(conclusion.matches("<strong>api at").count(), 2);
}
