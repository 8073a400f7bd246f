//! The shipped parts and some custom ones pass. Each broken one fails, with words that say why.

mod policies;
mod queues;

use poolsmith_conformance::Violation;

#[track_caller]
fn fails(verdict: Result<(), Violation>, words: &str) {
    let message = verdict.expect_err(words).to_string();
    assert!(message.contains(words), "{message}");
}
