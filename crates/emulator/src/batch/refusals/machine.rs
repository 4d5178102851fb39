//! Image, agent, size, disks and security.

use jiff::civil::{Date, date};
use poolwright_core::catalog::Os;

use super::{exactly_one_of, refuse_if, unique, within};
use crate::batch::errors::{Checked, invalid, missing};
use crate::batch::spec::Spec;
use crate::json::At;

/// From the notices at <https://github.com/Azure/Batch/issues>.
const AGENT_END_OF_SUPPORT: [(&str, Date); 11] = [
    ("batch.node.centos 7", date(2024, 6, 30)),
    ("batch.node.centos 8", date(2021, 12, 31)),
    ("batch.node.debian 8", date(2024, 12, 31)),
    ("batch.node.debian 9", date(2024, 12, 31)),
    ("batch.node.debian 10", date(2022, 9, 30)),
    ("batch.node.mariner 2.0", date(2025, 7, 30)),
    ("batch.node.ubuntu 14.04", date(2019, 8, 1)),
    ("batch.node.ubuntu 16.04", date(2021, 5, 21)),
    ("batch.node.ubuntu 18.04", date(2023, 5, 30)),
    ("batch.node.ubuntu 20.04", date(2025, 4, 23)),
    ("batch.node.ubuntu 22.04", date(2027, 6, 30)),
];
const CERTIFICATES_ENDED: Date = date(2024, 2, 29);
const MANAGED_IMAGES_ENDED: Date = date(2026, 3, 31);

pub fn image(spec: &Spec) -> Checked {
    let image = spec.vm("imageReference");
    let marketplace = ["publisher", "offer", "sku"];
    if image.count_of(&marketplace) > 0
        && let Some(absent) = marketplace.iter().find(|name| !image.has(name))
    {
        return Err(missing(&image.get(absent)));
    }
    let sources = [
        "publisher",
        "id",
        "sharedGalleryImageId",
        "communityGalleryImageId",
    ];
    exactly_one_of(&image, &sources)?;

    let agent = spec.vm("nodeAgentSkuId");
    match spec.confirmed_image().map(|image| &image.node_agent_sku_id) {
        Some(listed) if !agent.is(listed) => {
            let reason = format!("The image needs the node agent '{listed}'.");
            Err(invalid(&agent, reason))
        }
        _ => Ok(()),
    }
}

pub fn retirements(spec: &Spec, today: Date) -> Checked {
    let agent = spec.vm("nodeAgentSkuId");
    let agent_end = AGENT_END_OF_SUPPORT.iter().find(|(id, _)| agent.is(id));
    let image_id = spec.vm("imageReference.id");
    let is_managed_image = (image_id.text().to_lowercase()).contains("/microsoft.compute/images/");
    let certificates = spec.get("certificates");
    let ends = [
        (
            spec.size().and_then(|size| size.retirement_date),
            "this VM size",
            spec.get("vmSize"),
        ),
        (
            (spec.confirmed_image()).and_then(|image| image.end_of_support),
            "this image",
            spec.vm("imageReference"),
        ),
        (agent_end.map(|(_, end)| *end), "this node agent", agent),
        (
            is_managed_image.then_some(MANAGED_IMAGES_ENDED),
            "managed images",
            image_id,
        ),
        (
            certificates.exists().then_some(CERTIFICATES_ENDED),
            "certificates",
            certificates,
        ),
    ];
    ends.into_iter().try_for_each(|(end, what, at)| match end {
        Some(end) if today > end => {
            Err(invalid(&at, format!("Support for {what} ended on {end}.")))
        }
        _ => Ok(()),
    })
}

pub fn windows_settings(spec: &Spec) -> Checked {
    let users = spec.get("userAccounts").items();
    (users.map(|user| user.get("windowsUserConfiguration")))
        .chain([spec.vm("windowsConfiguration")])
        .try_for_each(|settings| {
            let is_misplaced = settings.exists() && spec.os() == Some(Os::Linux);
            refuse_if(is_misplaced, &settings, "It cannot be set on a Linux pool.")
        })
}

pub fn disks(spec: &Spec) -> Checked {
    let disks = spec.vm("dataDisks");
    (disks.items()).try_for_each(|disk| within(&disk.get("lun"), 0..=63))?;
    unique(disks.items(), "lun")
}

pub fn security(spec: &Spec) -> Checked {
    let profile = spec.vm("securityProfile");
    let uefi = profile.get("uefiSettings");
    let is_used = uefi.get("secureBootEnabled").is_true() || uefi.get("vTpmEnabled").is_true();
    let reason = "Secure boot and vTPM need a securityType.";
    refuse_if(is_used && !profile.has("securityType"), &uefi, reason)?;

    let encryption = spec.vm("diskEncryptionConfiguration");
    let key = encryption.get("customerManagedKey");
    if !key.exists() {
        return Ok(());
    }
    let reason = "A customer-managed key needs a pool identity.";
    refuse_if(!spec.root().has("identity"), &key, reason)?;
    let covers_os_disk = encryption.get("targets").items().any(|t| t.is("OsDisk"));
    let reason = "A customer-managed key needs the target OsDisk.";
    refuse_if(!covers_os_disk, &key, reason)?;
    // https://VAULT/keys/NAME/VERSION
    let url = key.get("keyUrl");
    let parts = url.text().split('/').filter(|part| !part.is_empty());
    refuse_if(
        parts.count() < 5,
        &url,
        "It must name a version of the key.",
    )
}

pub fn user_subscription_features(spec: &Spec) -> Checked {
    let disks = spec.vm("dataDisks").items().chain([spec.vm("osDisk")]);
    let encryption_sets = disks.flat_map(|disk| {
        let disk = disk.get("managedDisk");
        ["diskEncryptionSet", "securityProfile.diskEncryptionSet"].map(|name| disk.get(name))
    });
    let is_set = |at: &At| at.value.as_object().is_some_and(|set| !set.is_empty());
    let mut features = encryption_sets.chain([spec.get("resourceTags")]);
    let reason = "It needs an account whose poolAllocationMode is UserSubscription.";
    features.try_for_each(|feature| refuse_if(is_set(&feature), &feature, reason))
}
