//! How nodes receive new versions of their image.

use super::FALSE;
use crate::table::Shape::One;
use crate::table::{Kind, Literal, Row};

const FIFTH: Literal = Literal::Int(20);

#[rustfmt::skip]
pub(super) const ROWS: &[Row] = &[
    Row::of("mode", Kind::one_of(&["automatic", "manual", "rolling"]), "mode", "All nodes at once, none, or in batches.")
        .required().azure_default(Literal::Text("manual")),
    Row::of("automatic_os_upgrade_policy", Kind::block(One, AUTOMATIC), "automaticOSUpgradePolicy", "Following new image versions."),
    Row::of("rolling_upgrade_policy", Kind::block(One, ROLLING), "rollingUpgradePolicy", "The pace of an upgrade in batches."),
];

#[rustfmt::skip]
const AUTOMATIC: &[Row] = &[
    Row::of("enable_automatic_os_upgrade", Kind::Bool, "enableAutomaticOSUpgrade", "Upgrade when the image has a new version.")
        .azure_default(FALSE),
    Row::of("disable_automatic_rollback", Kind::Bool, "disableAutomaticRollback", "Do not roll a failed upgrade back.")
        .azure_default(FALSE),
    Row::of("use_rolling_upgrade_policy", Kind::Bool, "useRollingUpgradePolicy", "Follow `rolling_upgrade_policy`.")
        .azure_default(FALSE),
    Row::of("os_rolling_upgrade_deferral", Kind::Bool, "osRollingUpgradeDeferral", "Put off a node's upgrade while it runs tasks.")
        .azure_default(FALSE),
];

#[rustfmt::skip]
const ROLLING: &[Row] = &[
    Row::of("max_batch_instance_percent", Kind::between(5, 100), "maxBatchInstancePercent", "The share of nodes upgraded at once.")
        .azure_default(FIFTH),
    Row::of("max_unhealthy_instance_percent", Kind::between(5, 100), "maxUnhealthyInstancePercent",
        "Stop above this share of unhealthy nodes.")
        .azure_default(FIFTH),
    Row::of("max_unhealthy_upgraded_instance_percent", Kind::between(0, 100), "maxUnhealthyUpgradedInstancePercent",
        "Stop above this share of unhealthy nodes among the upgraded.")
        .azure_default(FIFTH),
    Row::of("pause_time_between_batches", Kind::DURATION, "pauseTimeBetweenBatches", "The pause after each batch.")
        .azure_default(Literal::Text("PT0S")),
    Row::of("cross_zone_upgrades_enabled", Kind::Bool, "enableCrossZoneUpgrade", "Let a batch span zones. Needs `Zonal` placement.")
        .azure_default(FALSE),
    Row::of("prioritize_unhealthy_instances_enabled", Kind::Bool, "prioritizeUnhealthyInstances", "Upgrade unhealthy nodes first.")
        .azure_default(FALSE),
    Row::of("rollback_failed_instances_on_policy_breach", Kind::Bool, "rollbackFailedInstancesOnPolicyBreach",
        "Roll failed nodes back when a limit above is passed.")
        .azure_default(FALSE),
];
