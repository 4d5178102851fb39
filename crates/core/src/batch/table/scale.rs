//! How many nodes a pool has.

use crate::table::{Kind, Literal, Row, Text};

const QUARTER_HOUR: Literal = Literal::Text("PT15M");

#[rustfmt::skip]
pub(super) const FIXED: &[Row] = &[
    Row::of("target_dedicated_nodes", Kind::at_least(0), "targetDedicatedNodes",
        "The number of dedicated nodes. Set it to 0 for a pool of Spot nodes only.")
        .default(Literal::Int(1)).azure_default(Literal::Int(0)),
    Row::of("target_low_priority_nodes", Kind::at_least(0), "targetLowPriorityNodes",
        "The number of Spot nodes, which Azure can take back at any time.")
        .default(Literal::Int(0)),
    Row::of("resize_timeout", Kind::DURATION, "resizeTimeout",
        "How long Azure tries to reach the targets, 5 minutes or more.")
        .default(QUARTER_HOUR),
    Row::of("node_deallocation_method", Kind::one_of(&["Requeue", "Terminate", "TaskCompletion", "RetainedData"]), "nodeDeallocationOption",
        "What happens to running tasks when the targets are lowered. Azure never returns it, so it cannot drift.")
        .azure_default(Literal::Text("Requeue")).unreadable(),
];

#[rustfmt::skip]
pub(super) const AUTO: &[Row] = &[
    Row::of("formula", Kind::Text(Text::Trimmed), "formula", "The autoscale formula.").required(),
    Row::of("evaluation_interval", Kind::DURATION, "evaluationInterval",
        "How often the formula runs, from 5 minutes to 168 hours.")
        .default(QUARTER_HOUR),
];
