//! What makes a pool fail, as small functions over its ARM-shaped body.
//!
//! To add a rule, write its function in the file of its family, list it in that file's `RULES`, and
//! give it fixtures in `tests/rules/`. Report an error only for what is sure to fail.

mod batch;
mod outcome;
mod part;

use jiff::civil::Date;

use crate::batch::Pool;
use crate::finding::{Category, Finding};
use batch::Subject;
use outcome::{Checked, Outcome};

pub struct Rule {
    /// States the fault, such as `batch/agent-image-mismatch`.
    pub id: &'static str,
    pub category: Category,
    /// What fails and why.
    pub explanation: &'static str,
    /// A public page that backs the rule.
    pub source: &'static str,
    check: fn(&Subject) -> Checked,
}

#[derive(Debug, Default)]
pub struct Verdict {
    pub findings: Vec<Finding>,
    pub not_checked: Vec<NotChecked>,
}

/// A rule that needed a value which is unknown or secret.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NotChecked {
    pub rule: &'static str,
    /// The same text for the same value, whichever rule needed it.
    pub reason: String,
}

pub fn all() -> impl Iterator<Item = &'static Rule> {
    batch::FAMILIES.iter().copied().flatten()
}

/// Runs every rule. Retirement dates are compared with `today`.
pub fn check(pool: &Pool, today: Date) -> Verdict {
    let subject = Subject::new(pool, today);
    let mut verdict = Verdict::default();
    for rule in all() {
        Outcome::from((rule.check)(&subject)).record(rule, &mut verdict);
    }
    verdict
}
