//! Subnet, public addresses and inbound endpoints.

use std::net::IpAddr;

use super::{at_most, is_made_of, refuse_if, unique, within};
use crate::batch::errors::{Checked, invalid};
use crate::batch::spec::Spec;
use crate::json::At;

const ENDPOINTS: &str = "networkConfiguration.endpointConfiguration.inboundNatPools";
const RESERVED_FRONTEND_PORTS: Ports = (50_000, 55_000);

/// First and last.
type Ports = (i64, i64);

pub fn subnet(spec: &Spec) -> Checked {
    let subnet = spec.get("networkConfiguration.subnetId");
    let is_malformed = subnet.exists() && !is_subnet_id(subnet.text());
    refuse_if(is_malformed, &subnet, "It is not the id of a subnet.")?;
    let scope = spec.get("networkConfiguration.dynamicVnetAssignmentScope");
    let reason = "Assigning networks to jobs needs a subnetId.";
    refuse_if(scope.is("job") && !subnet.exists(), &scope, reason)
}

fn is_subnet_id(id: &str) -> bool {
    let form = "/subscriptions/*/resourceGroups/*/providers/Microsoft.Network\
                /virtualNetworks/*/subnets/*";
    id.split('/').count() == form.split('/').count()
        && (id.split('/').zip(form.split('/'))).all(|(part, wanted)| match wanted {
            "*" => !part.is_empty(),
            _ => part.eq_ignore_ascii_case(wanted),
        })
}

pub fn endpoints(spec: &Spec) -> Checked {
    let endpoints = spec.get(ENDPOINTS);
    let provision = spec.get("networkConfiguration.publicIPAddressConfiguration.provision");
    refuse_if(
        endpoints.exists() && provision.is("NoPublicIPAddresses"),
        &endpoints,
        "A pool without public IP addresses cannot have inbound endpoints.",
    )?;
    at_most(&endpoints, 5)?;
    unique(endpoints.items(), "name")?;
    unique(endpoints.items(), "backendPort")?;

    let mut taken = vec![RESERVED_FRONTEND_PORTS];
    for endpoint in endpoints.items() {
        endpoint_name(&endpoint.get("name"))?;
        let backend = endpoint.get("backendPort");
        within(&backend, 1..=65_535)?;
        let is_reserved = matches!(backend.int(), Some(29_876 | 29_877));
        refuse_if(is_reserved, &backend, "Batch reserves this port.")?;

        let start = endpoint.get("frontendPortRangeStart");
        let end = endpoint.get("frontendPortRangeEnd");
        within(&start, 1..=65_534)?;
        within(&end, 1..=65_534)?;
        let ports = (start.int().unwrap_or(0), end.int().unwrap_or(0));
        let is_narrow = ports.1 - ports.0 + 1 < 40;
        refuse_if(is_narrow, &end, "A range must have at least 40 ports.")?;
        taken.push(ports);
        let reason = "The range overlaps another, or the reserved ports 50000 to 55000.";
        refuse_if(any_overlap(&mut taken), &start, reason)?;
    }
    Ok(())
}

fn endpoint_name(at: &At) -> Checked {
    let name = at.text();
    let is_valid = is_made_of(name, 1..=77, "_.-")
        && name.starts_with(char::is_alphanumeric)
        && !name.ends_with(['.', '-']);
    let reason = "It must be at most 77 letters, digits, '_', '.' and '-', start with a letter \
                  or digit, and not end in '.' or '-'.";
    refuse_if(!is_valid, at, reason)
}

fn any_overlap(ranges: &mut [Ports]) -> bool {
    ranges.sort_unstable();
    let mut neighbours = ranges.iter().zip(ranges.iter().skip(1));
    neighbours.any(|(one, next)| next.0 <= one.1)
}

pub fn security_rules(spec: &Spec) -> Checked {
    let endpoints = spec.get(ENDPOINTS);
    let rules: Vec<At> = (endpoints.items())
        .flat_map(|endpoint| endpoint.get("networkSecurityGroupRules").items())
        .collect();
    let reason = "A pool may have at most 25 network security group rules.";
    refuse_if(rules.len() > 25, &endpoints, reason)?;
    for rule in &rules {
        within(&rule.get("priority"), 150..=4096)?;
        let source = rule.get("sourceAddressPrefix");
        let reason = "It must be an address, a CIDR block, a service tag or '*'.";
        refuse_if(!is_source(source.text()), &source, reason)?;

        let ranges = rule.get("sourcePortRanges");
        let reason = "It must be '*', a port or a range of ports, from 0 to 65535.";
        let mut ports = (ranges.items())
            .map(|range| source_ports(range.text()).ok_or_else(|| invalid(&range, reason)))
            .collect::<Result<Vec<_>, _>>()?;
        refuse_if(any_overlap(&mut ports), &ranges, "The ranges overlap.")?;
    }
    unique(rules.into_iter(), "priority")
}

fn is_source(source: &str) -> bool {
    let is_tag = source.starts_with(char::is_alphabetic) && is_made_of(source, 1..=256, "._-");
    let (address, bits) = source.split_once('/').unwrap_or((source, "0"));
    let is_block = match (address.parse(), bits.parse::<u8>()) {
        (Ok(IpAddr::V4(_)), Ok(bits)) => bits <= 32,
        (Ok(IpAddr::V6(_)), Ok(bits)) => bits <= 128,
        _ => false,
    };
    source == "*" || is_tag || is_block
}

fn source_ports(range: &str) -> Option<Ports> {
    if range == "*" {
        return Some((0, 65_535));
    }
    let (first, last) = range.split_once('-').unwrap_or((range, range));
    let (first, last): (u16, u16) = (first.parse().ok()?, last.parse().ok()?);
    (first <= last).then_some((first.into(), last.into()))
}
