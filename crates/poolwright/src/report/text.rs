//! The output for people.

use std::path::Path;

use poolwright_arm::{Event, Problem};
use poolwright_core::batch::Pool;
use poolwright_core::catalog::{self, PRICES_AS_OF};
use poolwright_core::finding::Severity;
use poolwright_core::value::{Data, REDACTED, Value};

use super::snippets::{Notice, Snippets};
use super::style::{bad, counted, dollars, doubtful, faint, good, printable, strong};
use crate::analysis::Analysis;
use crate::rehearsal::{Rehearsal, Run, State};

/// As in Azure's own price calculator.
const HOURS_IN_A_MONTH: f64 = 730.0;

pub fn check(analysis: &Analysis) -> String {
    let mut out = findings(analysis, &mut Snippets::new(&analysis.secret_spans));
    out += &not_checked(analysis);
    let pools = counted(analysis.pools.len(), "pool");
    out + &format!(
        "Checked {pools}: {}.\n",
        tally(analysis).unwrap_or_else(|| good("no findings"))
    )
}

pub fn rehearsal(dir: &Path, rehearsal: &Rehearsal) -> String {
    let analysis = &rehearsal.analysis;
    let mut snippets = Snippets::new(&analysis.secret_spans);
    let mut out = format!(
        "Rehearsing {} {}\n\n",
        strong(&dir.display().to_string()),
        faint("on a local emulator; nothing goes to Azure")
    );
    out += &findings(analysis, &mut snippets);
    if rehearsal.applied {
        for run in &rehearsal.runs {
            out += &card(run);
            out.extend(
                run.errors
                    .iter()
                    .map(|problem| snippets.render(&notice(Severity::Error, problem, run))),
            );
            out.extend(
                run.warnings
                    .iter()
                    .map(|problem| snippets.render(&notice(Severity::Warning, problem, run))),
            );
        }
    }
    out += &not_checked(analysis);
    out += &section(
        "Outputs",
        rehearsal
            .outputs()
            .iter()
            .map(|(name, value)| (name.clone(), shown(value))),
    );
    out + &conclusion(rehearsal) + "\n"
}

/// The instances of one resource share their findings, which are shown once.
fn findings(analysis: &Analysis, snippets: &mut Snippets) -> String {
    let mut groups: Vec<(Notice, Vec<&str>)> = Vec::new();
    for problem in &analysis.findings {
        let notice = Notice::of(&problem.finding);
        let is_same = |seen: &Notice| seen.title == notice.title && seen.places == notice.places;
        match groups.iter_mut().find(|(seen, _)| is_same(seen)) {
            Some((_, addresses)) => addresses.push(&problem.address),
            None => groups.push((notice, vec![&problem.address])),
        }
    }
    // Errors come last, where the eye lands.
    groups.sort_by_key(|(notice, _)| std::cmp::Reverse(notice.severity));
    let render = |(mut notice, addresses): (Notice, Vec<&str>)| {
        match addresses[..] {
            [first, _, ..] => notice
                .notes
                .push(format!("in {first} and {} more", addresses.len() - 1)),
            [only] if analysis.pools.len() > 1 && !only.is_empty() => {
                notice.notes.push(format!("in {only}"))
            }
            _ => {}
        }
        snippets.render(&notice)
    };
    groups.into_iter().map(render).collect()
}

fn notice<'a>(severity: Severity, problem: &'a Problem, run: &'a Run) -> Notice<'a> {
    let (title, details) = problem
        .cause
        .split_once('\n')
        .unwrap_or((&problem.cause, ""));
    // The emulator's request ids lead nowhere.
    let details: Vec<_> = details
        .lines()
        .filter(|line| !line.starts_with("RequestId:"))
        .collect();
    let site = run
        .origin_of(problem)
        .and_then(|origin| origin.site.as_ref());
    Notice {
        severity,
        code: &problem.code,
        title,
        places: site.map(|site| (site, "")).into_iter().collect(),
        notes: (!details.is_empty())
            .then(|| details.join("\n"))
            .into_iter()
            .collect(),
        help: &problem.remedy,
    }
}

fn card(run: &Run) -> String {
    let (mark, state) = match &run.state {
        State::Ready => (good("✓"), good("ready")),
        State::Failed => (bad("✗"), bad("failed")),
        State::Skipped(_) => (doubtful("-"), doubtful("skipped")),
    };
    let mut rows = Vec::new();
    if let State::Skipped(reason) = &run.state {
        rows.push((
            "why",
            format!("{reason}\nSupply the value with --var or --assume."),
        ));
    }
    if let Some(pool) = &run.pool {
        rows.extend([
            (
                "pool",
                format!(
                    "{} in account {}",
                    bare(pool.config.get("name")),
                    bare(pool.config.get("account_name"))
                ),
            ),
            ("size", size(pool)),
            ("image", image(pool)),
            ("nodes", nodes(run, pool)),
            ("steps", steps(run)),
            ("cost", cost(run)),
        ]);
    }
    rows.extend(run.stand_ins.iter().map(|stand_in| {
        let verb = if stand_in.value.is_null() {
            "left out"
        } else {
            "made up"
        };
        (
            "stand-in",
            format!("{} is {verb}: {}", stand_in.attribute, stand_in.reason),
        )
    }));
    let rows = rows.into_iter().filter(|(_, text)| !text.is_empty());
    let heading = format!("{mark} {}  {state}", strong(&run.address));
    table(&heading, rows.map(|(label, text)| (label.to_owned(), text)))
}

fn size(pool: &Pool) -> String {
    let name = pool.config.get("vm_size");
    match name.as_str().and_then(catalog::vm_size) {
        Some(size) => format!(
            "{} ({}, {} GiB)",
            size.name,
            counted(size.vcpus as usize, "vCPU"),
            size.memory_gib
        ),
        None => bare(name),
    }
}

fn image(pool: &Pool) -> String {
    let reference = pool.config.get("storage_image_reference").first();
    let names = [
        "publisher",
        "offer",
        "sku",
        "id",
        "shared_gallery_image_id",
        "community_gallery_image_id",
    ];
    let parts = names
        .map(|name| reference.get(name))
        .into_iter()
        .filter(|part| !part.is_null());
    parts.map(bare).collect::<Vec<_>>().join(":")
}

fn nodes(run: &Run, pool: &Pool) -> String {
    let count = format!("{} of {} ready", run.nodes.ready, run.nodes.target);
    match pool.scale().fixed_targets() {
        None if run.trial => format!("{count}, on trial; the autoscale formula itself was not run"),
        Some(_) if run.trial => format!("{count}, on trial; the pool itself has none"),
        Some((dedicated, spot @ 1..)) => format!("{count} ({dedicated} dedicated, {spot} Spot)"),
        _ => count,
    }
}

fn steps(run: &Run) -> String {
    let statuses = run.events.iter().filter_map(|event| match event {
        Event::Status(status) => Some(status.as_str()),
        Event::Write { .. } => None,
    });
    let mut statuses: Vec<_> = statuses.collect();
    statuses.dedup();
    statuses.join(" → ")
}

fn cost(run: &Run) -> String {
    let per_node = [
        (run.prices.dedicated, "dedicated"),
        (run.prices.spot, "Spot"),
    ];
    let per_node = per_node
        .iter()
        .filter_map(|(price, kind)| Some(format!("{} a {kind} node", dollars((*price)?))));
    let per_node = per_node.collect::<Vec<_>>().join(", ");
    let prices = format!("({} list price of {PRICES_AS_OF})", run.region);
    match run.usd_per_hour() {
        Some(hourly) if hourly > 0.0 => format!("{} {prices}", rate(hourly)),
        _ if per_node.is_empty() => "no list price is known for this size".to_owned(),
        _ => format!("{per_node}, for each hour {prices}"),
    }
}

fn rate(hourly: f64) -> String {
    format!(
        "{} an hour, {} a month",
        dollars(hourly),
        dollars(hourly * HOURS_IN_A_MONTH)
    )
}

fn not_checked(analysis: &Analysis) -> String {
    section(
        "Not checked",
        analysis
            .not_checked
            .iter()
            .map(|gap| (gap.address.clone(), gap.reason.clone())),
    )
}

fn conclusion(rehearsal: &Rehearsal) -> String {
    let findings = tally(&rehearsal.analysis);
    if rehearsal.runs.is_empty() && rehearsal.analysis.errors().next().is_none() {
        return format!(
            "{} The folder has no azurerm_batch_pool or poolwright_batch_pool that could be read.",
            bad("Nothing to rehearse.")
        );
    }
    if !rehearsal.applied {
        return format!(
            "{} The check found {}.",
            bad("Nothing was sent."),
            findings.unwrap_or_default()
        );
    }
    let count = |wanted: fn(&State) -> bool| {
        rehearsal
            .runs
            .iter()
            .filter(|run| wanted(&run.state))
            .count()
    };
    let states = [
        (
            count(|state| *state == State::Ready),
            "ready",
            good as fn(&str) -> String,
        ),
        (count(|state| *state == State::Failed), "failed", bad),
        (
            count(|state| matches!(state, State::Skipped(_))),
            "skipped",
            doubtful,
        ),
    ];
    let states = states.into_iter().filter(|(count, ..)| *count > 0);
    let parts: Vec<_> = states
        .map(|(count, state, paint)| paint(&format!("{} {state}", counted(count, "pool"))))
        .chain(findings)
        .collect();
    let priced: Vec<_> = rehearsal
        .runs
        .iter()
        .filter_map(Run::usd_per_hour)
        .collect();
    let total = match (priced.len(), rehearsal.runs.len() - priced.len()) {
        (0, _) | (1, 0) => String::new(),
        (_, 0) => format!(" In all {}.", rate(priced.iter().sum())),
        (_, rest) => format!(
            " In all {}, without {} of no fixed price.",
            rate(priced.iter().sum()),
            counted(rest, "pool")
        ),
    };
    format!("{}.{total}", parts.join(", "))
}

fn tally(analysis: &Analysis) -> Option<String> {
    let errors = analysis.errors().count();
    let warnings = analysis.findings.len() - errors;
    let parts = [
        (errors > 0).then(|| bad(&counted(errors, "error"))),
        (warnings > 0).then(|| doubtful(&counted(warnings, "warning"))),
    ];
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    (!parts.is_empty()).then(|| parts.join(", "))
}

fn section(title: &str, rows: impl Iterator<Item = (String, String)>) -> String {
    let mut rows = rows.peekable();
    if rows.peek().is_none() {
        String::new()
    } else {
        table(&strong(title), rows)
    }
}

fn table(heading: &str, rows: impl Iterator<Item = (String, String)>) -> String {
    let rows: Vec<_> = rows.collect();
    let width = rows
        .iter()
        .map(|(label, _)| label.chars().count())
        .max()
        .unwrap_or_default();
    let line = |(label, text): &(String, String)| {
        let padding = " ".repeat(width - label.chars().count());
        format!(
            "  {}{padding}  {}\n",
            faint(label),
            printable(text).replace('\n', &format!("\n{}", " ".repeat(width + 4)))
        )
    };
    format!("{heading}\n{}\n", rows.iter().map(line).collect::<String>())
}

fn bare(value: &Value) -> String {
    value.as_str().map_or_else(|| shown(value), str::to_owned)
}

/// Much as Terraform prints a value: on one line if it is short.
fn shown(value: &Value) -> String {
    const LONGEST_LINE: usize = 72;
    let (open, parts, close): (_, Vec<_>, _) = match &value.data {
        Data::Unknown(_) => return "(known after apply)".to_owned(),
        Data::Secret(_) => return REDACTED.to_owned(),
        Data::List(items) => ("[", items.iter().map(shown).collect(), "]"),
        Data::Map(entries) => (
            "{",
            entries
                .iter()
                .map(|(key, entry)| format!("{key} = {}", shown(entry)))
                .collect(),
            "}",
        ),
        _ => return value.to_redacted_json().to_string(),
    };
    match parts.join(", ") {
        line if line.len() <= LONGEST_LINE => format!("{open}{line}{close}"),
        _ => format!(
            "{open}\n{}\n{close}",
            textwrap::indent(&parts.join("\n"), "  ")
        ),
    }
}
