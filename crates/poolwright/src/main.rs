//! The one binary: a command line, or a provider when Terraform or OpenTofu starts it.

mod analysis;
mod cli;
mod commands;
mod environment;
mod provider;
mod rehearsal;
mod report;

use std::io::Write;
use std::process::ExitCode;

use clap::Parser;

use crate::cli::{Cli, Command, Status};

fn main() -> ExitCode {
    run().unwrap_or_else(|error| {
        // There is nowhere left to report a closed standard error.
        let _ = writeln!(
            anstream::stderr(),
            "{}: {error:#}",
            report::style::bad("error")
        );
        Status::CouldNotRun.into()
    })
}

fn run() -> anyhow::Result<ExitCode> {
    let runtime = tokio::runtime::Runtime::new;
    // Terraform passes no arguments. With some, we are a command that only inherited its cookie.
    if poolwright_plugin::started_by_terraform() && std::env::args_os().len() == 1 {
        let served = runtime()?.block_on(poolwright_plugin::serve(provider::Poolwright::default()));
        if let Err(error) = served {
            // Of a provider that fails to start, Terraform shows only the standard output.
            report::print(&format!("poolwright: {error}\n"))?;
            return Ok(Status::CouldNotRun.into());
        }
        return Ok(ExitCode::SUCCESS);
    }
    match Cli::parse().command {
        Command::Check(args) => commands::check::run(&args).map(Into::into),
        Command::Rehearse(args) => runtime()?
            .block_on(commands::rehearse::run(&args))
            .map(Into::into),
        Command::Emulate(args) => runtime()?.block_on(commands::emulate::run(args)),
        Command::Install(args) => commands::install::run(args).map(Into::into),
    }
}
