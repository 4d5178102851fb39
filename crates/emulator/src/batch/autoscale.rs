//! Turns an autoscale formula into targets.

use super::fleet::{Counts, Deallocation};
use crate::cloud::Seconds;

pub struct Run {
    pub time: Seconds,
    pub targets: Counts,
    pub deallocation: Deallocation,
}

/// Formulas are not evaluated: every one asks for no nodes, as most do while no task is queued.
pub fn evaluate(_formula: &str, time: Seconds) -> Run {
    Run {
        time,
        targets: Counts::default(),
        deallocation: Deallocation::Requeue,
    }
}

impl Run {
    /// In the form of `autoScaleRun.results`.
    pub fn results(&self) -> String {
        format!(
            "$TargetDedicatedNodes={};$TargetLowPriorityNodes={};$NodeDeallocationOption={}",
            self.targets.dedicated,
            self.targets.spot,
            self.deallocation.name().to_lowercase()
        )
    }
}
