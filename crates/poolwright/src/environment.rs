//! What poolwright reads from the process's environment.

use anyhow::Context;
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;

pub const AS_OF_VARIABLE: &str = "POOLWRIGHT_AS_OF";

/// An empty variable counts as unset, as it does for azurerm.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

pub fn variables() -> Vec<(String, String)> {
    let text = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
    std::env::vars_os()
        .map(|(name, value)| (text(name), text(value)))
        .collect()
}

/// The day against which retirement dates are judged.
pub fn today() -> anyhow::Result<Date> {
    match variable(AS_OF_VARIABLE) {
        Some(day) => day
            .parse()
            .ok()
            .with_context(|| format!("{AS_OF_VARIABLE} is {day:?}; write it as YYYY-MM-DD")),
        None => Ok(TimeZone::UTC.to_datetime(Timestamp::now()).date()),
    }
}
