//! The shapes that values take in a plan.

use std::{ops::RangeInclusive, str::FromStr, time::Duration};

use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::limits;

/// A duration written with its unit, such as `200ms`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Time(Duration);

impl Time {
    pub(crate) fn get(self) -> Duration {
        self.0
    }
}

impl FromStr for Time {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let time = humantime::parse_duration(text.trim())
            .map_err(|error| format!("{error}; write a time such as \"500us\" or \"1.5s\""))?;
        if time > limits::TIME {
            let limit = humantime::format_duration(limits::TIME);
            return Err(format!("the longest time allowed is {limit}"));
        }
        Ok(Self(time))
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        humantime_serde::serialize(&self.0, serializer)
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match toml::Value::deserialize(deserializer)? {
            toml::Value::String(text) => text.parse().map_err(Error::custom),
            _ => Err(Error::custom(
                "a time needs quotes and a unit, as in \"2ms\" or \"1s\"",
            )),
        }
    }
}

/// Thread counts: one, or all from one to another, as in `8..16`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Sizes(pub RangeInclusive<usize>);

impl FromStr for Sizes {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (first, last) = text.split_once("..").unwrap_or((text, text));
        match [first, last.trim_start_matches('=')].map(|end| end.trim().parse()) {
            [Ok(first), Ok(last)] if first <= last => Ok(Self(first..=last)),
            _ => Err("write a whole number, or a rising range such as \"8..16\""),
        }
    }
}

impl Serialize for Sizes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0.clone().into_inner() {
            (first, last) if first == last => first.serialize(serializer),
            (first, last) => serializer.collect_str(&format_args!("{first}..{last}")),
        }
    }
}

impl<'de> Deserialize<'de> for Sizes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = text_of(toml::Value::deserialize(deserializer)?);
        text.parse().map_err(Error::custom)
    }
}

/// A value that has no part in whether two plans are the same.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Incidental<T>(pub T);

impl<T> PartialEq for Incidental<T> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

pub(super) fn text_of(value: toml::Value) -> String {
    match value {
        toml::Value::String(text) => text,
        other => other.to_string(),
    }
}

/// Reads one value, or a list of them.
pub(super) fn list<'de, D, T>(deserializer: D) -> Result<Vec<T>, D::Error>
where
    D: Deserializer<'de>,
    T: DeserializeOwned,
{
    let values = match toml::Value::deserialize(deserializer)? {
        toml::Value::Array(values) => values,
        value => vec![value],
    };
    let read =
        |value| T::deserialize(value).map_err(|e: toml::de::Error| Error::custom(e.message()));
    values.into_iter().map(read).collect()
}

pub(super) fn is_empty_list(value: &toml::Value) -> bool {
    value.as_array().is_some_and(Vec::is_empty)
}
