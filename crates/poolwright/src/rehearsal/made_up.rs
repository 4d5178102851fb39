//! The value to rehearse with in place of an unknown one, chosen so that it is not what fails.
//!
//! An unknown may well turn out null, as `try(x, null)` does. So it is left out unless the pool
//! needs it, and what is made up fits the values around it.

use poolwright_core::batch::{Scale, TABLE};
use poolwright_core::path::{AttributePath, PathStep};
use poolwright_core::table::{Kind, Row, Text};
use poolwright_core::value::Value;
use poolwright_emulator::DEFAULT_SUBSCRIPTION;
use serde_json::{Value as Json, json};

const TEXT: &str = "stand-in";
const IDENTITY_REFERENCES: [&str; 2] = ["user_assigned_identity_id", "identity_id"];
const NODES_FOR_EACH_PUBLIC_IP: u64 = 100;

type Alternatives = &'static [&'static [&'static str]];
const REGISTRY_LOGIN: Alternatives = &[&["user_name", "password"], &["user_assigned_identity_id"]];

/// Blocks that take only one of several sets of arguments.
#[rustfmt::skip]
const CHOICES: [(&str, Alternatives); 7] = [
    ("storage_image_reference", &[&["publisher", "offer", "sku"], &["id"], &["shared_gallery_image_id"], &["community_gallery_image_id"]]),
    ("azure_blob_file_system", &[&["account_key"], &["sas_key"], &["identity_id"]]),
    ("resource_file", &[&["http_url"], &["storage_container_url"], &["auto_storage_container_name"]]),
    ("user_identity", &[&["auto_user"], &["user_name"]]),
    ("linux_user_configuration", &[&["uid", "gid"]]),
    ("container_registries", REGISTRY_LOGIN),
    ("registry", REGISTRY_LOGIN),
];

/// An unknown value within its pool.
pub(super) struct Place<'a> {
    pub config: &'a Value,
    pub path: &'a AttributePath,
    pub row: &'a Row,
    pub value: &'a Value,
    pub pool_index: usize,
    /// Different for each stand-in of the pool, for what must be unique.
    pub serial: usize,
}

pub(super) fn holds_ids(dotted: &str) -> bool {
    dotted != "node_agent_sku_id"
        && [".id", "_id", "_ids", ".public_ips"]
            .iter()
            .any(|ending| dotted.ends_with(ending))
}

fn resource_id(resource_type: &str) -> String {
    format!(
        "/subscriptions/{DEFAULT_SUBSCRIPTION}/resourceGroups/{TEXT}/providers/Microsoft.{resource_type}/{TEXT}"
    )
}

fn may_be_set(value: &Value) -> bool {
    let json = value.to_redacted_json();
    value.as_unknown().is_some() || !(json.is_null() || json == "" || json == json!([]))
}

fn is_set(value: &Value) -> bool {
    may_be_set(value) && value.as_unknown().is_none()
}

impl Place<'_> {
    /// Whether this is the alternative that its block gets; `None` if it is not one of several.
    pub fn is_chosen(&self) -> Option<bool> {
        let dotted = self.path.dotted();
        let block_name = dotted.rsplit('.').nth(1)?;
        let (_, alternatives) = CHOICES.iter().find(|(name, _)| *name == block_name)?;
        let own = alternatives
            .iter()
            .find(|names| names.contains(&self.row.name))?;
        let block = self.block();
        let written = alternatives
            .iter()
            .find(|names| names.iter().any(|name| is_set(block.get(name))));
        let possible = || {
            alternatives
                .iter()
                .find(|names| names.iter().all(|name| may_be_set(block.get(name))))
        };
        Some(written.or_else(possible) == Some(own))
    }

    /// Null leaves the attribute out.
    pub fn made_up(&self) -> Json {
        match (self.is_chosen(), self.fitted()) {
            (Some(false), _) => Json::Null,
            (_, Some(fitted)) => fitted,
            (Some(true), None) => self.of_its_kind(),
            (None, None) if self.row.is_required() || self.row.secret => self.of_its_kind(),
            // A collection's unknown parts become null, which is never sent.
            (None, None) => self.value.to_exposed_json(),
        }
    }

    /// For an attribute that has a format of its own, or that others depend on.
    fn fitted(&self) -> Option<Json> {
        let (block, dotted) = (self.block(), self.path.dotted());
        let is = |value: &Value, text: &str| {
            value
                .as_str()
                .is_some_and(|value| value.eq_ignore_ascii_case(text))
        };
        let subnet = || resource_id("Network/virtualNetworks/stand-in/subnets");
        let auto_user = || json!([{"elevation_level": "Admin"}]);
        let is_confidential = is_set(self.in_block("os_disk", "security_encryption_type"));
        let has_uefi = ["secure_boot_enabled", "vtpm_enabled"]
            .iter()
            .any(|name| block.get(name).as_bool() == Some(true));
        let task_user = self
            .in_block("start_task", "user_identity")
            .first()
            .get("user_name");
        Some(match dotted.as_str() {
            "name" => json!(format!("{TEXT}-{}", self.pool_index)),
            "account_name" => json!(format!("standin{}", self.pool_index)),
            "auto_scale.formula" => json!("$TargetDedicatedNodes = 0;"),
            "storage_image_reference.id" => json!(resource_id("Compute/galleries/standin/images")),
            "certificate.id" => json!(resource_id("Batch/batchAccounts/standin/certificates")),
            "application_packages.id" => {
                json!(resource_id("Batch/batchAccounts/standin/applications"))
            }
            "container_configuration" if is_set(self.in_block("start_task", "container")) => {
                json!([{"type": "DockerCompatible"}])
            }
            "container_configuration.type" => json!("DockerCompatible"),
            "identity" => json!([{"type": "UserAssigned", "identity_ids": self.identities()}]),
            "identity.identity_ids" => json!(self.identities()),
            _ if IDENTITY_REFERENCES.contains(&self.row.name) => json!(self.identities().first()),
            "mount.cifs_mount.source" => json!("//stand-in.example.com/share"),
            "mount.nfs_mount.source" => json!("stand-in.example.com:/export"),
            "network_configuration" => json!([{"subnet_id": subnet()}]),
            "network_configuration.subnet_id" => json!(subnet()),
            "network_configuration.public_address_provisioning_type"
                if is_set(block.get("public_ips")) =>
            {
                json!("UserManaged")
            }
            "network_configuration.public_ips"
                if is(block.get("public_address_provisioning_type"), "UserManaged") =>
            {
                self.public_ips()
            }
            _ if self.row.name == "source_address_prefix" => json!("192.0.2.0/24"),
            "os_disk" | "os_disk.security_encryption_type"
                if is(
                    self.in_block("security_profile", "security_type"),
                    "confidentialVM",
                ) =>
            {
                let encryption = json!("VMGuestStateOnly");
                if self.row.is_block() {
                    json!([{"security_encryption_type": encryption}])
                } else {
                    encryption
                }
            }
            "security_profile" if is_confidential => json!([{"security_type": "confidentialVM"}]),
            "security_profile.security_type" if is_confidential => json!("confidentialVM"),
            "security_profile.security_type" if has_uefi => json!("trustedLaunch"),
            "start_task.resource_file.file_path" => self.of_its_kind(),
            "start_task.user_identity" => json!([{"auto_user": auto_user()}]),
            "start_task.user_identity.auto_user" => auto_user(),
            "start_task.user_identity.user_name" => json!(
                self.in_block("user_accounts", "name")
                    .as_str()
                    .unwrap_or(TEXT)
            ),
            "user_accounts" if may_be_set(task_user) => {
                json!([{"name": task_user.as_str().unwrap_or(TEXT), "password": TEXT}])
            }
            "user_accounts.name" if self.stands_for(task_user) => {
                json!(task_user.as_str().unwrap_or(TEXT))
            }
            _ => return None,
        })
    }

    fn of_its_kind(&self) -> Json {
        let serial = self.serial;
        match self.row.kind {
            Kind::Text(Text::Json) => json!("{}"),
            Kind::Text(Text::OneOf(legal)) => json!(legal.last()),
            Kind::Text(Text::Range { .. }) => {
                json!(format!("{}-{}", 30000 + serial * 200, 30100 + serial * 200))
            }
            Kind::Text(_) if self.row.name.ends_with("url") => {
                json!(format!("https://stand-in.example.com/{TEXT}/{serial}"))
            }
            Kind::Text(_) => json!(format!("{TEXT}-{serial}")),
            Kind::Int { min, max } => json!((min + 32 + serial as i64).min(max)),
            _ => Json::Null,
        }
    }

    /// The body of the block that holds this value.
    fn block(&self) -> &Value {
        self.path
            .parent()
            .iter()
            .fold(self.config, |value, step| match step {
                PathStep::Name(name) | PathStep::Key(name) => value.get(name),
                PathStep::Index(index) => value.item(*index),
            })
    }

    /// An attribute of the first top-level block of a type.
    fn in_block(&self, block: &str, name: &str) -> &Value {
        match self.config.get(block) {
            unknown if unknown.as_unknown().is_some() => unknown,
            blocks => blocks.first().get(name),
        }
    }

    /// Whether this unknown user is the first that could be the start task's, which no other is.
    fn stands_for(&self, task_user: &Value) -> bool {
        let mut users = self.config.get("user_accounts").items().iter();
        let is_listed = users
            .clone()
            .any(|user| is_set(task_user) && user.get("name") == task_user);
        let first_unknown = users.find(|user| user.get("name").as_unknown().is_some());
        !is_listed && first_unknown.is_some_and(|user| std::ptr::eq(user, self.block()))
    }

    /// The pool's identities. While some are unknown, they may be any that the pool refers to.
    fn identities(&self) -> Vec<String> {
        let listed = self.in_block("identity", "identity_ids");
        let text = |id: &Value| id.as_str().map(str::to_owned);
        let mut ids: Vec<_> = listed.items().iter().filter_map(text).collect();
        if listed
            .descendants()
            .iter()
            .any(|id| id.as_unknown().is_some())
        {
            let references = TABLE
                .leaves(self.config)
                .into_iter()
                .filter(|leaf| IDENTITY_REFERENCES.contains(&leaf.row.name));
            ids.extend(references.filter_map(|leaf| text(leaf.value)));
            ids.push(resource_id("ManagedIdentity/userAssignedIdentities"));
        }
        ids
    }

    /// As many as are written, or else as many as the nodes need.
    fn public_ips(&self) -> Json {
        const MOST: u64 = 100;
        let scale = Scale::of(&TABLE.to_arm(self.config, TABLE.api_version));
        let nodes = scale
            .fixed_targets()
            .map_or(0, |(dedicated, spot)| dedicated.saturating_add(spot));
        let count = match self.value.items().len() {
            0 => (nodes / NODES_FOR_EACH_PUBLIC_IP + 1).min(MOST),
            written => written as u64,
        };
        (0..count)
            .map(|index| format!("{}-{index}", resource_id("Network/publicIPAddresses")))
            .collect()
    }
}
