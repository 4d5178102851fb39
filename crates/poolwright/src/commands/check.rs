//! `poolwright check`.

use crate::analysis::Analysis;
use crate::cli::{CheckArgs, FailOn, Format, Status};
use crate::report;

pub fn run(args: &CheckArgs) -> anyhow::Result<Status> {
    let mut analysis = Analysis::default();
    for dir in &args.dirs {
        analysis.absorb(Analysis::of(dir, &args.analysis)?);
    }
    report::print(&match args.analysis.format {
        Format::Text => report::text::check(&analysis),
        Format::Json => report::json::check(&analysis)?,
    })?;
    let fails = match args.fail_on {
        FailOn::Error => analysis.errors().next().is_some(),
        FailOn::Warning => !analysis.findings.is_empty(),
    };
    Ok(match (analysis.has_syntax_error(), fails) {
        (true, _) => Status::CouldNotRun,
        (false, true) => Status::No,
        (false, false) => Status::Fine,
    })
}
