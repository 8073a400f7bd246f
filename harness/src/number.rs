//! Numbers for people to read.

use std::time::Duration;

/// Three significant digits, without trailing zeros: `2000`, `12.5`.
pub(crate) fn plain(value: f64) -> String {
    let digits = significant(value);
    match digits.contains('.') {
        true => digits.trim_end_matches('0').trim_end_matches('.').into(),
        false => digits,
    }
}

/// A share as a percentage, which shows as 0% or 100% only if it is.
pub(crate) fn percent(share: f64) -> String {
    if share > 0.99 && share < 1.0 {
        let decimals = 1 - (100.0 - share * 100.0).log10().floor() as i32;
        let digits = format!("{:.*}", decimals.min(12) as usize, share * 100.0);
        return format!("{}%", digits.trim_end_matches('0').trim_end_matches('.'));
    }
    format!("{}%", plain(share * 100.0))
}

pub(crate) fn time(time: Duration) -> String {
    micros(time.as_secs_f64() * 1e6)
}

/// A moment in a trace, as `from` and `to` take it: `13h 5m 20s`.
pub(crate) fn offset(time: Duration) -> String {
    let shown = match time.as_secs() {
        ..60 => Duration::from_millis(time.as_millis() as u64),
        seconds => Duration::from_secs(seconds),
    };
    humantime::format_duration(shown).to_string()
}

/// Microseconds to three significant digits, in the unit that suits them: `1.25 ms`.
pub(crate) fn micros(us: f64) -> String {
    // Each bound is where rounding would reach the next unit.
    let (value, unit) = match us {
        0.0 => return "0 s".into(),
        ..0.9995 => (us * 1e3, "ns"),
        ..999.5 => (us, "µs"),
        ..999.5e3 => (us / 1e3, "ms"),
        ..600e6 => (us / 1e6, "s"),
        ..10_800e6 => (us / 60e6, "min"),
        _ => (us / 3600e6, "h"),
    };
    format!("{} {unit}", significant(value))
}

/// At least three significant digits, and every whole one.
pub(crate) fn significant(value: f64) -> String {
    let decimals = match value.abs() {
        0.0 => 0.0,
        size => 2.0 - (size * 1.0005).log10().floor(),
    };
    format!("{value:.*}", decimals.clamp(0.0, 9.0) as usize)
}

/// `1 trial`, `2 trials`.
pub(crate) fn count(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_loss_is_never_rounded_away() {
        let shown = [0.0, 0.00001, 0.1234, 0.999, 0.99999, 1.0].map(percent);
        assert_eq!(shown, ["0%", "0.001%", "12.3%", "99.9%", "99.999%", "100%"]);
    }

    #[test]
    fn durations_keep_three_digits_across_units() {
        let shown = [0.25, 9.996, 999.6, 1250.0, 45e6, 6465e6].map(micros);
        let expected = [
            "250 ns", "10.0 µs", "1.00 ms", "1.25 ms", "45.0 s", "108 min",
        ];
        assert_eq!(shown, expected);
    }
}
