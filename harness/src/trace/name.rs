//! Column names: which of them are well known, and the unit that they carry.

use unicode_normalization::UnicodeNormalization;

use super::options::Unit;

/// Well-known names for one meaning, in tiers: a name in an earlier tier is the more exact.
pub(super) type Known = &'static [&'static str];

pub(super) const ARRIVAL: &str = "arrival arrivaltime arrivaltimestamp arrived arrivedat \
    submittime submitted submittedat enqueuetime enqueued enqueuedat queuedat received receivedat";
pub(super) const BEGIN: &str =
    "start starttime starttimestamp startts startdate started startedat begin begintime";
pub(super) const START: Known = &[
    ARRIVAL,
    BEGIN,
    "timestamp ts datetime eventtime",
    "time t created createdat",
    "date",
];
pub(super) const END: Known = &[
    "end endtime endtimestamp endts enddate ended endedat finish \
    finishtime finished finishedat completedat completiontime stoptime",
];
pub(super) const LATENCY: &str = "latency responsetime requesttime";
pub(super) const DURATION: Known = &[
    "service runtime servicetime exectime executiontime processingtime",
    "duration dur elapsed elapsedtime timetaken",
    LATENCY,
];
pub(super) const CLASS: Known = &["class taskclass"];
pub(super) const CPU: &str = "cpu cputime";
pub(super) const DEADLINE: &str = "startwithin";
pub(super) const PRIORITY: Known = &["priority prio"];

/// Text in a form that ignores letter case and how accents and wide letters are encoded.
pub(super) fn fold(text: &str) -> String {
    text.nfkc().flat_map(char::to_lowercase).collect()
}

/// A column's name, taken apart: `Start Time (ms)` is `starttime` in milliseconds.
#[derive(Clone, Debug)]
pub(super) struct Name {
    pub(super) written: String,
    pub(super) unit: Option<Unit>,
    words: Vec<String>,
    stem: String,
}

impl Name {
    pub(super) fn new(written: &str) -> Self {
        let words = words(written);
        let mut stem = words.clone();
        let mut unit = stem.last().and_then(|word| Unit::from_word(word));
        stem.truncate(stem.len() - usize::from(unit.is_some()));
        stem.retain(|word| !["in", "utc", "unix", "epoch"].contains(&word.as_str()));
        let mut stem = stem.concat();
        if let (None, Some((known, suffix))) = (unit, split_joined_unit(&stem)) {
            (stem, unit) = (known.to_owned(), Some(suffix));
        }
        Self {
            written: written.to_owned(),
            unit,
            words,
            stem,
        }
    }

    /// Whether this is one of the space-separated `names`.
    pub(super) fn is_any(&self, names: &str) -> bool {
        // Without a unit, these two name a program more often than a time.
        let bare = self.unit.is_none() && self.words.len() == 1;
        listed(names, &self.stem) && !(bare && listed("service runtime", &self.stem))
    }

    /// Whether this is the column that a user means by `name`.
    pub(super) fn answers_to(&self, name: &str) -> bool {
        self.written == name
            || !self.words.is_empty() && self.words.concat() == words(name).concat()
    }

    /// Whether the name hints at a duration, without being a well-known one.
    pub(super) fn suggests_duration(&self) -> bool {
        let hint = |word: &String| listed("duration durations elapsed latency runtime", word);
        self.unit.is_some() || self.words.iter().any(hint)
    }
}

fn listed(names: &str, name: &str) -> bool {
    names.split(' ').any(|listed| listed == name)
}

/// Splits `durationms`. A lone `s` is left on, since it is more likely a plural.
fn split_joined_unit(stem: &str) -> Option<(&str, Unit)> {
    let (known, suffix) = stem.split_at_checked(stem.len().checked_sub(2)?)?;
    let unit = Unit::from_word(suffix)?;
    let mut tiers = [START, END, DURATION].into_iter().flatten();
    tiers
        .any(|tier| listed(tier, known))
        .then_some((known, unit))
}

fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut previous = ' ';
    for letter in name.chars() {
        // `µS` and `mS` are units, not two words.
        let ends_prefix = letter == 'S'
            && !spaced
                .trim_end_matches(previous)
                .ends_with(char::is_alphabetic);
        if letter.is_uppercase() && previous.is_lowercase() && !ends_prefix {
            spaced.push(' ');
        }
        spaced.push(letter);
        previous = letter;
    }
    // An undecodable byte counts as a letter, so that a damaged `µs` does not pass for `s`.
    fold(&spaced)
        .split(|c: char| !c.is_alphanumeric() && c != char::REPLACEMENT_CHARACTER)
        .filter(|word| !word.is_empty())
        .map(String::from)
        .collect()
}
