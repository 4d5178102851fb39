//! Well-formed pools that Batch refuses. Only what Microsoft's specification or documentation
//! states is refused, and a size or image that the catalog lacks is accepted.

mod machine;
mod network;
mod scale;
mod software;

use std::collections::HashSet;
use std::ops::RangeInclusive;

use jiff::civil::Date;

use super::errors::{Checked, batch_error, invalid};
use super::spec::Spec;
use crate::json::At;

const CHECKS: &[fn(&Spec) -> Checked] = &[
    scale::labels,
    scale::fixed_scale,
    scale::autoscale,
    scale::task_slots,
    scale::upgrades,
    machine::image,
    machine::windows_settings,
    machine::disks,
    machine::security,
    software::start_task,
    software::users,
    software::registries,
    software::extensions,
    software::packages,
    software::mounts,
    network::subnet,
    network::endpoints,
    network::security_rules,
];

pub fn check(spec: &Spec, is_service_account: bool, today: Date) -> Checked {
    CHECKS.iter().try_for_each(|check| check(spec))?;
    if is_service_account {
        machine::user_subscription_features(spec)?;
    }
    machine::retirements(spec, today)
}

pub fn pool_name(name: &str) -> Checked {
    let rule = "A pool's name is 1 to 64 letters, digits, hyphens and underscores.";
    resource_name(name, is_made_of(name, 1..=64, "-_"), rule)
}

pub fn account_name(name: &str) -> Checked {
    let rule = "An account's name is 3 to 24 letters and digits.";
    resource_name(name, is_made_of(name, 3..=24, ""), rule)
}

fn resource_name(name: &str, is_valid: bool, rule: &str) -> Checked {
    if is_valid {
        return Ok(());
    }
    let message = "The specified resource name is not valid.";
    Err(batch_error(400, "InvalidResourceName", message)
        .detail("PropertyValue", name)
        .detail("Reason", rule))
}

fn is_made_of(text: &str, length: RangeInclusive<usize>, punctuation: &str) -> bool {
    length.contains(&text.len())
        && (text.chars()).all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
}

fn refuse_if(is_wrong: bool, at: &At, reason: &str) -> Checked {
    if is_wrong {
        return Err(invalid(at, reason));
    }
    Ok(())
}

fn within(at: &At, range: RangeInclusive<i64>) -> Checked {
    let reason = format!("It must be from {} to {}.", range.start(), range.end());
    let is_outside = at.int().is_some_and(|value| !range.contains(&value));
    refuse_if(is_outside, at, &reason)
}

fn at_most(list: &At, limit: usize) -> Checked {
    let reason = format!("There may be at most {limit} items.");
    refuse_if(list.count() > limit, list, &reason)
}

fn exactly_one_of(at: &At, names: &[&str]) -> Checked {
    let reason = format!("Exactly one of {} must be set.", names.join(", "));
    refuse_if(at.exists() && at.count_of(names) != 1, at, &reason)
}

fn unique<'a>(items: impl Iterator<Item = At<'a>>, name: &str) -> Checked {
    let mut seen = HashSet::new();
    items.map(|item| item.get(name)).try_for_each(|at| {
        let is_repeated = !seen.insert(at.value.to_string());
        refuse_if(is_repeated, &at, "The value is used more than once.")
    })
}
