//! The shim's command line.

use termgate_proto::catalogue::{Tier, Toolset};

/// termgate's MCP server. An MCP host runs it and speaks to it on standard input and output.
#[derive(clap::Parser)]
#[command(version)]
pub struct Options {
    /// How much this host may do: read, interact or destructive
    /// [default: read, or destructive if WRITE_TOOLS_ENABLED=1]
    #[arg(long, value_name = "TIER")]
    allow: Option<Tier>,

    /// The groups of tools to offer, separated by commas: terminal, process, layout, tmux
    #[arg(long, value_name = "LIST", value_delimiter = ',', default_value = "terminal,process")]
    pub toolsets: Vec<Toolset>,
}

impl Options {
    pub fn tier(&self) -> Tier {
        let writes = std::env::var_os("WRITE_TOOLS_ENABLED").is_some_and(|value| value == "1");
        self.allow.unwrap_or(if writes { Tier::Destructive } else { Tier::Read })
    }
}
