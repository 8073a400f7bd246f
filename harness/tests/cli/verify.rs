//! `verify`, on a brief sweep whose counts are then replaced by known ones.

use serde_json::{Value, json};

use crate::stored::edit;
use crate::support::{QUICK, Sandbox};

/// 1000 tasks of 1 ms are offered in a second, and all are rejected.
fn losing_all(pool: &str, timer_error_us: f64) -> Sandbox {
    let sandbox = Sandbox::with_plan(&format!("{QUICK}[pool]\n{pool}"));
    sandbox.run("sweep plan.toml -o out").exits(0);
    edit(&sandbox, "out/trials.jsonl", |trial| {
        let found = &mut trial["measurement"];
        (found["measured_s"], found["timer_error_us"]) = (json!(1), json!(timer_error_us));
        let all = &mut found["all"];
        all["counts"] = json!({
            "offered": 1000, "rejected": 1000,
            "completed": 0, "discarded": 0, "failed": 0, "unfinished": 0, "ran_in_caller": 0,
        });
        (all["latency"]["count"], all["wait"]["count"]) = (json!(0), json!(0));
    });
    sandbox
}

fn edit_run(sandbox: &Sandbox, key: &str, value: &Value) {
    edit(sandbox, "out/run.json", |run| {
        *run.pointer_mut(key).unwrap() = value.clone();
    });
}

#[test]
fn a_pool_that_completes_nothing_disagrees() {
    let sandbox = losing_all("threads = 8\ncapacity = 1", 1.0);
    sandbox.run("verify out").exits(1).prints("DISAGREES");
}

#[test]
fn a_queue_that_fills_during_a_wake_up_is_not_judged_but_the_others_are() {
    let sandbox = losing_all("threads = 8\ncapacity = [1, 4]", 50.0);
    let table = sandbox.run("verify out").exits(1).stdout;
    let line = |pool| table.lines().find(|line| line.contains(pool)).unwrap();
    assert!(line("array(1)").ends_with("not judged: its queue can fill while a worker wakes"));
    assert!(line("array(4)").ends_with("DISAGREES"));
}

#[test]
fn it_is_an_error_if_no_row_can_be_judged() {
    let unsettled = losing_all("threads = 1\ncapacity = 1024", 1.0);
    let crowded = losing_all("threads = 8\ncapacity = 4", 1.0);
    edit_run(&crowded, "/resolved/loads/0/classes/0/work", &json!("cpu"));
    edit_run(&crowded, "/hosts/0/machine/cores", &json!(2));
    for (sandbox, flaw) in [(unsettled, "longer to settle"), (crowded, "share cores")] {
        let ended = sandbox.run("verify out").exits(2);
        ended.prints(flaw).tells("no row can be judged");
    }
}
