//! `termgate completions`.

use std::io::{Write, stdout};

use clap::CommandFactory;
pub use clap_complete::Shell;

pub fn run(shell: Shell) -> anyhow::Result<()> {
    // Not straight to standard output, where a closed pipe would be a panic.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut super::Cli::command(), "termgate", &mut script);
    Ok(stdout().write_all(&script)?)
}
