//! Start task, users, containers, extensions, packages and mounts.

use super::{at_most, exactly_one_of, refuse_if, unique, within};
use crate::batch::errors::{Checked, missing};
use crate::batch::spec::Spec;

pub fn start_task(spec: &Spec) -> Checked {
    let task = spec.get("startTask");
    exactly_one_of(&task.get("userIdentity"), &["userName", "autoUser"])?;
    within(&task.get("maxTaskRetryCount"), -1..=i32::MAX.into())?;
    for file in task.get("resourceFiles").items() {
        let sources = ["autoStorageContainerName", "storageContainerUrl", "httpUrl"];
        exactly_one_of(&file, &sources)?;
        let (path, prefix) = (file.get("filePath"), file.get("blobPrefix"));
        if file.has("httpUrl") {
            if !path.exists() {
                return Err(missing(&path));
            }
            refuse_if(prefix.exists(), &prefix, "It cannot be used with httpUrl.")?;
        }
        let reason = "It must stay inside the task's working directory.";
        refuse_if(climbs_out(path.text()), &path, reason)?;
    }
    Ok(())
}

fn climbs_out(path: &str) -> bool {
    let depth = (path.split(['/', '\\'])).try_fold(0_usize, |depth, part| match part {
        ".." => depth.checked_sub(1),
        "." | "" => Some(depth),
        _ => Some(depth + 1),
    });
    depth.is_none()
}

pub fn users(spec: &Spec) -> Checked {
    let users = spec.get("userAccounts");
    for user in users.items() {
        let name = user.get("name");
        let is_long = name.text().chars().count() > 20;
        refuse_if(is_long, &name, "It must be at most 20 characters.")?;
        let linux = user.get("linuxUserConfiguration");
        let is_half = linux.count_of(&["uid", "gid"]) == 1;
        refuse_if(is_half, &linux, "uid and gid must be set together.")?;
    }
    unique(users.items(), "name")
}

pub fn registries(spec: &Spec) -> Checked {
    let mut registries = spec.registries();
    match registries.find(|registry| registry.has("username") && !registry.has("password")) {
        Some(registry) => Err(missing(&registry.get("password"))),
        None => Ok(()),
    }
}

pub fn extensions(spec: &Spec) -> Checked {
    spec.vm("extensions").items().try_for_each(|extension| {
        let kind = extension.get("type");
        let is_reserved = kind.is("CustomScript") || kind.is("CustomScriptExtension");
        refuse_if(is_reserved, &kind, "Batch reserves this extension.")
    })
}

pub fn packages(spec: &Spec) -> Checked {
    at_most(&spec.get("applicationPackages"), 10)
}

pub fn mounts(spec: &Spec) -> Checked {
    let kinds = [
        "azureBlobFileSystemConfiguration",
        "azureFileShareConfiguration",
        "cifsMountConfiguration",
        "nfsMountConfiguration",
    ];
    let mounts = spec.get("mountConfiguration");
    at_most(&mounts, 10)?;
    mounts.items().try_for_each(|mount| {
        exactly_one_of(&mount, &kinds)?;
        let blob = mount.get("azureBlobFileSystemConfiguration");
        let logins = ["accountKey", "sasKey", "identityReference.resourceId"];
        exactly_one_of(&blob, &logins)
    })
}
