//! The two spellings of a duration: Azure's ISO 8601 (`PT15M`) and Terraform's (`15m`).

use std::time::Duration;

use jiff::fmt::{friendly, temporal};
use jiff::{SignedDuration, SpanRelativeTo};

/// Days count as 24 hours. Months and years have no fixed length and are refused.
pub fn parse_iso8601(text: &str) -> Option<Duration> {
    let span = temporal::SpanParser::new().parse_span(text).ok()?;
    let signed = span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
    signed.try_into().ok()
}

/// As Azure writes it back: `PT60M` becomes `PT1H`, and zero is `P0D`.
pub fn to_iso8601(duration: Duration) -> String {
    const DAY: u64 = 24 * 60 * 60;
    let (days, seconds) = (duration.as_secs() / DAY, duration.as_secs() % DAY);
    let time = SignedDuration::from_secs(seconds.cast_signed()).to_string();
    match (days, seconds) {
        (_, 0) => format!("P{days}D"),
        (0, _) => time,
        _ => format!("P{days}D{}", time.trim_start_matches('P')),
    }
}

/// A value of a `timeouts` block, such as `1h30m`.
pub fn parse_timeout(text: &str) -> Option<Duration> {
    let signed = friendly::SpanParser::new().parse_duration(text).ok()?;
    signed.try_into().ok()
}

/// The reverse of [`parse_timeout`].
pub fn to_timeout(duration: Duration) -> String {
    let signed = SignedDuration::try_from(duration).unwrap_or(SignedDuration::MAX);
    format!("{signed:#}").replace(' ', "")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn iso_durations_are_normalised() {
        let normalised = |text| parse_iso8601(text).map(to_iso8601);
        assert_eq!(normalised("PT60M").unwrap(), "PT1H");
        assert_eq!(normalised("PT0S").unwrap(), "P0D");
        assert_eq!(normalised("PT168H").unwrap(), "P7D");
        assert_eq!(normalised("PT25H90S").unwrap(), "P1DT1H1M30S");
        for refused in ["15m", "", "P1M", "-PT5M", "PT"] {
            assert_eq!(normalised(refused), None, "{refused}");
        }
    }

    #[test]
    fn timeouts_use_terraforms_spelling() {
        assert_eq!(parse_timeout("1h30m"), Some(Duration::from_secs(5400)));
        assert_eq!(parse_timeout("1.5h"), Some(Duration::from_secs(5400)));
        assert_eq!(to_timeout(Duration::from_secs(5400)), "1h30m");
        assert_eq!(parse_timeout("PT30M"), None);
        assert_eq!(parse_timeout("30"), None);
    }
}
