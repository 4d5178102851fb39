//! Noticing that a write-only value has changed, with only a salted slow hash of it in the state.
//!
//! The plan marks a changed secret's hash unknown, and the apply fills in exactly those. A salt is
//! random, so it cannot be a planned value; and only the plan honours `ignore_changes`.

use std::num::NonZeroU32;

use aws_lc_rs::pbkdf2::{self, PBKDF2_HMAC_SHA256};
use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD as BASE64;
use poolwright_arm::Problem;
use poolwright_core::batch::Update;
use poolwright_core::table::{Leaf, SECRET_HASHES, Table};
use poolwright_core::value::{Data, Value};

use super::wire;

const SCHEME: &str = "pbkdf2-sha256";
/// Paid for each secret at every plan. A hash names its own count, so this can be raised.
const ITERATIONS: NonZeroU32 = NonZeroU32::MIN.saturating_add(99_999);
/// A state that asks for more has been tampered with, and must not stall the plan.
const MOST_ITERATIONS: u32 = 10_000_000;
/// After an import: Azure has some secret, and we take the configuration's word that it is this one.
const NOT_RECORDED: &str = "";

fn secrets<'a>(
    table: &Table,
    bound: &'a Value,
) -> impl Iterator<Item = (String, Leaf<'a>)> + use<'a> {
    table
        .leaves(bound)
        .into_iter()
        .filter(|leaf| leaf.row.secret)
        .map(|leaf| (leaf.path.to_string(), leaf))
}

/// The hashes to plan. A secret that is null while its block stays counts as unchanged.
pub fn plan(table: &Table, prior: &Value, with_secrets: &Value) -> Value {
    let hides_secrets = |leaf: &Leaf| leaf.row.is_block() && leaf.row.holds_secret();
    if table.leaves(with_secrets).iter().any(hides_secrets) {
        return wire::unknown();
    }
    let hashes = secrets(table, with_secrets).filter_map(|(key, leaf)| {
        let recorded = prior.get(SECRET_HASHES).get(&key);
        let is_unchanged = leaf.value.is_null()
            || text(leaf.value)
                .zip(recorded.as_str())
                .is_some_and(|(secret, hash)| verify(&secret, hash));
        let hash = if is_unchanged {
            recorded.clone()
        } else {
            wire::unknown()
        };
        // An import marks every place where a secret could be. One left empty has none.
        let is_unused = hash.is_null() || hash.as_str() == Some(NOT_RECORDED);
        (!is_unused).then_some((key, hash))
    });
    Data::Map(hashes.collect()).into()
}

/// A planned state's hashes without those of null secrets that these changes put out of use.
/// Otherwise going back to such a secret would look like no change.
pub fn without_superseded(table: &Table, planned: &Value, changes: &[Leaf]) -> Value {
    let mut hashes = planned.get(SECRET_HASHES).clone();
    for (key, secret) in secrets(table, planned).filter(|(_, secret)| secret.value.is_null()) {
        if let Data::Map(entries) = &mut hashes.data
            && changes.iter().any(|change| change.supersedes(&secret))
        {
            entries.remove(&key);
        }
    }
    hashes
}

/// A patch replaces its whole property, so a secret in it that was planned as unchanged must go
/// along as it was. One that is null, or that `ignore_changes` hid from the plan, cannot.
pub fn check_resent(table: &Table, with_secrets: &Value, update: &Update) -> Result<(), Problem> {
    let is_lost = |(key, secret): &(String, Leaf)| {
        let recorded = with_secrets.get(SECRET_HASHES).get(key).as_str();
        update.resends(secret)
            && recorded
                .is_some_and(|hash| !text(secret.value).is_some_and(|text| verify(&text, hash)))
    };
    secrets(table, with_secrets).find(is_lost).map_or(Ok(()), |(key, _)| {
        Err(Problem::new(
            "SecretNotAvailable",
            format!("This change must send {key} again, but the configuration no longer holds the value that Azure has. Nothing was sent."),
            "Give it that value again. To change it, stop ignoring it; to remove it, set it to \"\".",
        ))
    })
}

/// A pool as the rules should see it: a secret that is null here but recorded there is still in Azure.
pub fn with_recorded_as_unknown(table: &Table, prior: &Value, config: &Value) -> Value {
    table.map_leaves(config, |path, _, value| {
        let is_recorded =
            value.is_null() && !prior.get(SECRET_HASHES).get(&path.to_string()).is_null();
        if is_recorded {
            value.with_data(wire::unknown().data)
        } else {
            value.clone()
        }
    })
}

/// The secrets that must be sent, by the hashes in a planned state.
pub fn rotated<'a>(table: &Table, prior: &Value, planned: &'a Value) -> Vec<Leaf<'a>> {
    let is_rotated = |(key, _): &(String, Leaf)| {
        let is_planned = planned
            .get(SECRET_HASHES)
            .entries()
            .any(|(planned, hash)| planned == key && hash.as_unknown().is_some());
        is_planned && prior.get(SECRET_HASHES).get(key).as_str() != Some(NOT_RECORDED)
    };
    secrets(table, planned)
        .filter(is_rotated)
        .map(|(_, leaf)| leaf)
        .collect()
}

/// A planned state's hashes with the unknown ones computed.
pub fn complete(table: &Table, with_secrets: &Value) -> Result<Value, Problem> {
    let mut hashes = with_secrets.get(SECRET_HASHES).clone();
    for (key, leaf) in secrets(table, with_secrets) {
        if hashes.get(&key).as_unknown().is_some() {
            hashes.set(
                &key,
                Data::String(hash(&text(leaf.value).unwrap_or_default())?).into(),
            );
        }
    }
    Ok(hashes)
}

pub fn after_import(table: &Table, state: &Value) -> Value {
    let hashes =
        secrets(table, state).map(|(key, _)| (key, Data::String(NOT_RECORDED.to_owned()).into()));
    Data::Map(hashes.collect()).into()
}

fn text(secret: &Value) -> Option<String> {
    secret.exposed().as_str().map(str::to_owned)
}

fn hash(secret: &str) -> Result<String, Problem> {
    let (mut salt, mut digest) = ([0; 16], [0; 32]);
    aws_lc_rs::rand::fill(&mut salt).map_err(|_| {
        Problem::new(
            "NoRandomness",
            "The system gave no random bytes for a salt.",
            "Apply again.",
        )
    })?;
    pbkdf2::derive(
        PBKDF2_HMAC_SHA256,
        ITERATIONS,
        &salt,
        secret.as_bytes(),
        &mut digest,
    );
    Ok(format!(
        "{SCHEME}${ITERATIONS}${}${}",
        BASE64.encode(salt),
        BASE64.encode(digest)
    ))
}

fn verify(secret: &str, hash: &str) -> bool {
    let [SCHEME, iterations, salt, digest] = hash.split('$').collect::<Vec<_>>()[..] else {
        return false;
    };
    match (
        iterations.parse::<NonZeroU32>(),
        BASE64.decode(salt),
        BASE64.decode(digest),
    ) {
        (Ok(iterations), Ok(salt), Ok(digest))
            if iterations.get() <= MOST_ITERATIONS && digest.len() == 32 =>
        {
            pbkdf2::verify(
                PBKDF2_HMAC_SHA256,
                iterations,
                &salt,
                secret.as_bytes(),
                &digest,
            )
            .is_ok()
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hash_is_salted_and_matches_only_its_secret() {
        let (first, second) = (hash("hunter2").unwrap(), hash("hunter2").unwrap());
        assert_ne!(first, second);
        assert!(verify("hunter2", &first));
        assert!(!verify("hunter3", &first));
    }

    #[test]
    fn a_hash_in_a_stored_state_stays_readable() {
        assert!(verify(
            "hunter2",
            "pbkdf2-sha256$1000$MDEyMzQ1Njc4OWFiY2RlZg$pj4T35D2v4tYmC1sTJ1y5tcMADOdtnQGvuHmyYDQh2g"
        ));
    }

    #[test]
    fn a_damaged_hash_matches_nothing() {
        for damaged in [
            "",
            "pbkdf2-sha256$1$AA$",
            "pbkdf2-sha256$0$AA$AA",
            "pbkdf2-sha256$4000000000$AA$AA",
        ] {
            assert!(!verify("hunter2", damaged), "{damaged}");
        }
    }
}
