//! `poolwright rehearse`.

use poolwright_emulator::Options;

use crate::analysis::Analysis;
use crate::cli::{Format, RehearseArgs, Status};
use crate::rehearsal::Rehearsal;
use crate::report;

pub async fn run(args: &RehearseArgs) -> anyhow::Result<Status> {
    let mut rehearsal = Rehearsal::prepare(Analysis::of(&args.dir, &args.analysis)?);
    if rehearsal.status() == Status::Fine || (args.force && rehearsal.status() == Status::No) {
        let options = Options {
            faults: args.faults.clone(),
            ..Options::new(args.analysis.today()?)
        };
        rehearsal.apply(options).await?;
    } else {
        rehearsal.call_off();
    }
    report::print(&match args.analysis.format {
        Format::Text => report::text::rehearsal(&args.dir, &rehearsal),
        Format::Json => report::json::rehearsal(&rehearsal)?,
    })?;
    Ok(rehearsal.status())
}
