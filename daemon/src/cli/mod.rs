//! The person's command line.

mod check;
mod completions;
mod doctor;
mod import;
mod lifecycle;
mod log;
mod remote;
mod setup;
mod show;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use termgate_proto::control::Control;
use termgate_proto::paths::Paths;
use termgate_proto::values::Tty;

/// Lets AI agents read and drive your terminals while you stay in charge.
#[derive(Parser)]
#[command(name = "termgate", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Show the daemon's state, hosts and terminals
    Status {
        #[arg(long)]
        json: bool,
    },
    /// List the requests that wait for you
    Pending {
        #[arg(long)]
        json: bool,
    },
    /// Show a whole request and ask whether to allow it
    Approve {
        /// The request's id, or the start of it
        id: String,
    },
    /// Deny a request
    Deny {
        /// The request's id, or the start of it
        id: String,
        /// Tell the agent why
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
    },
    /// Let agents use a terminal for as long as it is open
    Share {
        /// Default: this terminal
        #[arg(value_parser = tty)]
        tty: Option<Tty>,
    },
    /// Take a terminal back from agents
    Unshare {
        /// Default: this terminal
        #[arg(value_parser = tty)]
        tty: Option<Tty>,
    },
    /// Refuse everything that would change something, until resumed
    Pause,
    /// End a pause
    Resume,
    /// Show the policy's verdict on a command, without running it
    Check(check::Check),
    /// Show, check, export or purge the audit log
    Log(log::Log),
    /// Take over a macos-terminal-mcp safety.json or audit.log
    Import { file: PathBuf },
    /// Start termgate now and at login, and register it with your MCP hosts
    Setup(setup::Setup),
    /// Check the daemon, terminals, permissions, files and hosts, and say how to mend each
    Doctor(doctor::Doctor),
    /// Undo `setup`. Your settings and the audit log are kept
    Uninstall,
    /// Print a shell's completion script
    Completions { shell: completions::Shell },
    /// Start the daemon in the background, unless it is running
    Start,
    /// Stop the daemon. Waiting requests are kept
    Stop,
    /// Run the daemon in the foreground
    Daemon {
        /// Show no menu bar icon and no notifications
        #[arg(long)]
        headless: bool,
    },
    /// Become another program, without termgate's macOS permissions
    #[command(hide = true)]
    Disclaim { command: Vec<std::ffi::OsString> },
}

pub fn main() -> ExitCode {
    let Err(error) = run(Cli::parse_from(lifecycle::arguments()).command) else {
        return ExitCode::SUCCESS;
    };
    // As in `termgate pending | head -1`.
    if error
        .downcast_ref::<std::io::Error>()
        .is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe)
    {
        return ExitCode::SUCCESS;
    }
    eprintln!("termgate: {error:#}");
    ExitCode::FAILURE
}

fn run(command: Command) -> anyhow::Result<()> {
    let paths = &Paths::from_env()?;
    match command {
        Command::Disclaim { command } => Err(crate::os::exec_disclaimed(&command).into()),
        Command::Status { json } => remote::status(paths, json),
        Command::Pending { json } => remote::pending(paths, json),
        Command::Approve { id } => remote::approve(paths, id),
        Command::Deny { id, reason } => {
            remote::tell(paths, Control::Deny { id, reason }, "Denied.")
        }
        Command::Share { tty } => {
            let tty = tty.map_or_else(own_tty, Ok)?;
            lifecycle::ensure_started(paths)?;
            remote::tell(
                paths,
                Control::Share { tty: tty.clone() },
                &format!("{tty} is shared with agents."),
            )
        }
        Command::Unshare { tty } => {
            let tty = tty.map_or_else(own_tty, Ok)?;
            lifecycle::ensure_started(paths)?;
            remote::tell(
                paths,
                Control::Unshare { tty: tty.clone() },
                &format!("{tty} is not shared."),
            )
        }
        Command::Pause => {
            // Any agent's next call would start a daemon, so the pause has to be waiting for it.
            lifecycle::ensure_started(paths)?;
            remote::tell(
                paths,
                Control::Pause,
                "Paused. Agents can change nothing until you resume.",
            )
        }
        Command::Resume => remote::tell(paths, Control::Resume, "Resumed."),
        Command::Check(options) => check::run(paths, options),
        Command::Log(log) => log::run(paths, log),
        Command::Import { file } => import::run(paths, &file),
        Command::Setup(options) => setup::run(paths, options),
        Command::Doctor(options) => doctor::run(paths, options),
        Command::Uninstall => setup::uninstall(paths),
        Command::Completions { shell } => completions::run(shell),
        Command::Start => lifecycle::start(paths),
        Command::Stop => lifecycle::stop(paths),
        Command::Daemon { headless } => lifecycle::daemon(paths, headless),
    }
}

/// Takes `pts/3` and `ttys003` too, as `ps` and `who` print them.
fn tty(name: &str) -> Result<Tty, String> {
    Tty::try_from(format!("/dev/{name}")).or_else(|_| Tty::try_from(name.to_owned()))
}

fn own_tty() -> anyhow::Result<Tty> {
    let name = rustix::termios::ttyname(std::io::stdin(), Vec::new());
    let name = name.map_err(|_| {
        anyhow::anyhow!("standard input is no terminal, so name one; `termgate status` lists them")
    })?;
    tty(&name.to_string_lossy()).map_err(anyhow::Error::msg)
}
