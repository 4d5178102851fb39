//! Values to rehearse with, in place of those that only Terraform could know.
//!
//! A stand-in is chosen so that it cannot be what fails. None exists for a size, an image or a
//! number of nodes, since those are what a rehearsal is about.

use poolwright_core::batch::TABLE;
use poolwright_core::origin::{Origin, Span};
use poolwright_core::path::AttributePath;
use poolwright_core::table::{Kind, Row, Text};
use poolwright_core::value::{Data, Unknown, UnknownCause, Value};
use poolwright_emulator::DEFAULT_SUBSCRIPTION;
use serde_json::{Value as Json, json};

const ESSENTIAL: [&str; 10] = [
    "vm_size",
    "node_agent_sku_id",
    "storage_image_reference",
    "storage_image_reference.publisher",
    "storage_image_reference.offer",
    "storage_image_reference.sku",
    "auto_scale",
    "fixed_scale",
    "fixed_scale.target_dedicated_nodes",
    "fixed_scale.target_low_priority_nodes",
];
const IDENTITY_REFERENCES: [&str; 2] = ["user_assigned_identity_id", "identity_id"];
const TEXT: &str = "stand-in";

pub struct StandIn {
    pub attribute: String,
    /// Null if the attribute was left out.
    pub value: Value,
    pub reason: String,
}

/// A root variable's declaration, and a place where a pool cannot do without it.
pub(super) type NeededVariable = (Span, Origin);

#[derive(Default)]
pub(super) struct Filled {
    pub config: Value,
    pub stand_ins: Vec<StandIn>,
    /// Why the pool cannot be tried at all.
    pub obstacle: Option<String>,
    pub needed_variables: Vec<NeededVariable>,
}

/// `pool_index` keeps the names of different pools apart.
pub(super) fn fill(config: &Value, pool_index: usize) -> Filled {
    let mut filler = Filler {
        config,
        pool_index,
        filled: Filled::default(),
    };
    let config = TABLE.map_leaves(config, |path, row, value| filler.leaf(path, row, value));
    Filled {
        config,
        ..filler.filled
    }
}

struct Filler<'a> {
    config: &'a Value,
    pool_index: usize,
    filled: Filled,
}

impl Filler<'_> {
    fn leaf(&mut self, path: &AttributePath, row: &Row, value: &Value) -> Value {
        let unknowns: Vec<&Unknown> = value
            .descendants()
            .into_iter()
            .filter_map(Value::as_unknown)
            .collect();
        let Some(first) = unknowns.first() else {
            return value.clone();
        };
        let dotted = path.dotted();
        let id = resource_type(&dotted).map(resource_id);
        for unknown in unknowns.iter().filter(|_| id.is_none() && !row.secret) {
            if let UnknownCause::MissingVariable(declaration) = &unknown.cause {
                self.filled
                    .needed_variables
                    .push((declaration.clone(), value.origin.clone()));
            }
        }
        if ESSENTIAL.contains(&dotted.as_str()) {
            self.filled
                .obstacle
                .get_or_insert_with(|| format!("`{dotted}` is unknown: {first}"));
            return value.clone();
        }
        let json = match row.kind {
            Kind::Identities => self.identities().into(),
            _ if IDENTITY_REFERENCES.contains(&row.name) => {
                self.identities().first().cloned().into()
            }
            Kind::Block { .. } if dotted == "identity" => {
                json!([{"type": "UserAssigned", "identity_ids": self.identities()}])
            }
            Kind::List(_) | Kind::Set(_) => known_parts(value, id),
            Kind::Map | Kind::Pairs => known_parts(value, None),
            _ => id.map_or_else(|| self.scalar(&dotted, row), Json::from),
        };
        let mut stand_in = Value::from_json(&json, &value.origin);
        if row.secret
            || value
                .descendants()
                .iter()
                .any(|part| matches!(part.data, Data::Secret(_)))
        {
            stand_in = stand_in.into_secret();
        }
        self.filled.stand_ins.push(StandIn {
            attribute: path.to_string(),
            value: stand_in.clone(),
            reason: first.to_string(),
        });
        stand_in
    }

    /// The pool's identities. While some are unknown, they may be any that the pool refers to.
    fn identities(&self) -> Vec<String> {
        let listed = match self.config.get("identity") {
            unknown if unknown.as_unknown().is_some() => unknown,
            blocks => blocks.first().get("identity_ids"),
        };
        let text = |id: &Value| id.as_str().map(str::to_owned);
        let mut ids: Vec<_> = listed.items().iter().filter_map(text).collect();
        if ids.is_empty() || ids.len() < listed.items().len() {
            ids.push(resource_id(IDENTITY_TYPE));
            let references = TABLE
                .leaves(self.config)
                .into_iter()
                .filter(|leaf| IDENTITY_REFERENCES.contains(&leaf.row.name));
            for reference in references.filter_map(|leaf| text(leaf.value)) {
                if !ids.contains(&reference) {
                    ids.push(reference);
                }
            }
        }
        ids
    }

    fn scalar(&self, dotted: &str, row: &Row) -> Json {
        let start_task_user = self
            .config
            .get("start_task")
            .first()
            .get("user_identity")
            .first()
            .get("user_name");
        let users = self.config.get("user_accounts");
        let has_user = |name: &&str| {
            users
                .items()
                .iter()
                .any(|user| user.get("name").as_str() == Some(name))
        };
        let missing_user = start_task_user.as_str().filter(|name| !has_user(name));
        let is_first_user = !self.filled.stand_ins.iter().any(|done| {
            done.attribute.starts_with("user_accounts") && done.attribute.ends_with("].name")
        });
        // Distinct from every other stand-in of the pool, for what must be unique.
        let serial = self.filled.stand_ins.len();
        match (dotted, row.kind) {
            ("name", _) => json!(format!("{TEXT}-{}", self.pool_index)),
            ("account_name", _) => json!("standin"),
            ("resource_group_name", _) => json!(TEXT),
            ("auto_scale.formula", _) => json!("$TargetDedicatedNodes = 0;"),
            ("container_configuration", _) => json!([{"type": "DockerCompatible"}]),
            ("container_configuration.type", _) => json!("DockerCompatible"),
            ("start_task.user_identity", _) => {
                json!([{"auto_user": [{"elevation_level": "Admin"}]}])
            }
            ("start_task.user_identity.user_name", _) => {
                json!(users.first().get("name").as_str().unwrap_or(TEXT))
            }
            ("user_accounts", _) if !start_task_user.is_null() => {
                json!([{"name": missing_user.unwrap_or(TEXT), "password": TEXT}])
            }
            ("user_accounts.name", _) if is_first_user => json!(missing_user.unwrap_or(TEXT)),
            ("mount.cifs_mount.source", _) => json!("//stand-in.example.com/share"),
            ("mount.nfs_mount.source", _) => json!("stand-in.example.com:/export"),
            (
                "network_configuration.endpoint_configuration.network_security_group_rules.source_address_prefix",
                _,
            ) => json!("192.0.2.0/24"),
            _ if row.azure_default.is_some() => Value::from(
                row.azure_default
                    .map(|default| default.data())
                    .unwrap_or_default(),
            )
            .to_exposed_json(),
            (_, Kind::Text(Text::Json)) => json!("{}"),
            (_, Kind::Text(Text::Range { .. })) => {
                json!(format!("{}-{}", 10000 + serial * 200, 10100 + serial * 200))
            }
            (_, Kind::Text(Text::OneOf(legal))) if row.is_required() => json!(legal.first()),
            (_, Kind::Int { min, max })
                if row.is_required() || ["uid", "gid"].contains(&row.name) =>
            {
                json!((min + 32 + serial as i64).min(max))
            }
            (_, Kind::Text(Text::Exact)) if row.name.ends_with("url") => {
                json!(format!("https://stand-in.example.com/{TEXT}/{serial}"))
            }
            (_, Kind::Text(Text::Exact | Text::AnyCase)) => json!(format!("{TEXT}-{serial}")),
            _ => Json::Null,
        }
    }
}

const IDENTITY_TYPE: &str = "Microsoft.ManagedIdentity/userAssignedIdentities";

/// What kind of resource an attribute holds the id of, if it holds one.
fn resource_type(dotted: &str) -> Option<&'static str> {
    Some(match (dotted, dotted.rsplit('.').next()?) {
        ("storage_image_reference.id", _) => "Microsoft.Compute/galleries/standin/images",
        ("certificate.id", _) => "Microsoft.Batch/batchAccounts/standin/certificates",
        ("application_packages.id", _) => "Microsoft.Batch/batchAccounts/standin/applications",
        (_, "subnet_id") => "Microsoft.Network/virtualNetworks/stand-in/subnets",
        (_, "public_ips") => "Microsoft.Network/publicIPAddresses",
        (_, name) if name.contains("identity_id") => IDENTITY_TYPE,
        (_, name) if name.ends_with("disk_encryption_set_id") => {
            "Microsoft.Compute/diskEncryptionSets"
        }
        _ => return None,
    })
}

fn resource_id(resource_type: &str) -> String {
    format!(
        "/subscriptions/{DEFAULT_SUBSCRIPTION}/resourceGroups/{TEXT}/providers/{resource_type}/{TEXT}"
    )
}

/// A collection without its unknown parts, or with a numbered id for each if it holds ids.
fn known_parts(collection: &Value, id: Option<String>) -> Json {
    match (&collection.data, id) {
        (Data::Unknown(_), id) => id.map(|id| vec![id]).into(),
        (Data::List(items), Some(id)) => {
            let item = |(index, item): (usize, &Value)| {
                item.as_unknown().map_or_else(
                    || item.to_exposed_json(),
                    |_| json!(format!("{id}-{index}")),
                )
            };
            items.iter().enumerate().map(item).collect()
        }
        // An unknown part becomes null, which is never sent.
        _ => collection.to_exposed_json(),
    }
}
