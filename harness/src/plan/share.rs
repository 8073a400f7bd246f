//! Shares, which people write as `10%` or as `0.1`.

use std::str::FromStr;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::value::text_of;

/// A share above zero, such as a margin.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Share(f64);

impl Share {
    pub(crate) fn get(self) -> f64 {
        self.0
    }
}

/// Reads a share that may be zero.
pub(super) fn parse(text: &str) -> Result<f64, String> {
    let percent = text.trim().strip_suffix('%');
    let number = percent.unwrap_or(text).trim().parse::<f64>().ok();
    match number.filter(|number| number.is_finite() && *number >= 0.0) {
        Some(number) if percent.is_some() => Ok(number / 100.0),
        Some(number) if number < 1.0 => Ok(number),
        // Read as a share, a forgotten sign would let nearly anything pass.
        Some(number) => Err(format!(
            "that could mean \"{number}%\" or \"{}%\"; write one of those",
            number * 100.0
        )),
        None => Err("write a share such as \"10%\" or 0.1".into()),
    }
}

/// Reads a part of a whole, where 1 can only mean all of it.
pub(super) fn parse_part(text: &str) -> Result<f64, String> {
    let whole = text.trim().parse().ok().filter(|number| *number == 1.0);
    let part = whole.or(parse(text).ok()).filter(|part| *part <= 1.0);
    part.ok_or_else(|| format!("must be between 0 and 1, or \"0%\" and \"100%\", not {text}"))
}

/// [`parse`], for an optional key.
pub(super) fn read<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<f64>, D::Error> {
    read_with(deserializer, parse)
}

/// [`parse_part`], for an optional key.
pub(super) fn read_part<'de, D: Deserializer<'de>>(from: D) -> Result<Option<f64>, D::Error> {
    read_with(from, parse_part)
}

fn read_with<'de, D: Deserializer<'de>>(
    deserializer: D,
    parse: fn(&str) -> Result<f64, String>,
) -> Result<Option<f64>, D::Error> {
    let value = Option::<toml::Value>::deserialize(deserializer)?;
    let share = value.map(|value| parse(&text_of(value)).map_err(Error::custom));
    share.transpose()
}

/// Writes an optional share so that [`parse`] reads it back, even above 100%.
pub(super) fn write<S: Serializer>(share: &Option<f64>, serializer: S) -> Result<S::Ok, S::Error> {
    share.map(Share).serialize(serializer)
}

impl FromStr for Share {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match parse(text)? {
            0.0 => Err("write a share above zero, such as \"10%\" or 0.1".into()),
            share => Ok(Self(share)),
        }
    }
}

impl Serialize for Share {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&format_args!("{}%", self.0 * 100.0))
    }
}

impl<'de> Deserialize<'de> for Share {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = text_of(toml::Value::deserialize(deserializer)?);
        text.parse().map_err(Error::custom)
    }
}
