//! One host's `TERMINAL_MCP_*` settings, with the defaults of its mode filled in.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::variables::{folder, program};
use super::{BadSetting, Pattern, Variables};
use crate::args::MAX_STREAM_BYTES;
use crate::values::Shell;

const MB: u32 = 1 << 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HostSettings {
    pub unattended: bool,
    pub default_cwd: Option<PathBuf>,
    pub default_shell: Shell,
    pub bash_path: Option<PathBuf>,
    pub powershell_path: Option<PathBuf>,
    pub max_timeout_seconds: u32,
    pub max_output_bytes: Option<u32>,
    /// An empty allowlist allows everything.
    pub cwd_allowlist: Vec<PathBuf>,
    pub command_allowlist: Vec<Pattern>,
    pub command_denylist: Vec<Pattern>,
    pub deny_operators: bool,
    pub allow_elevation: bool,
    pub background_enabled: bool,
    pub max_background: u32,
    pub buffer_bytes: u32,
    pub env_scrub: Vec<String>,
}

impl Default for HostSettings {
    fn default() -> Self {
        Self {
            unattended: false,
            default_cwd: None,
            default_shell: Shell::Auto,
            bash_path: None,
            powershell_path: None,
            max_timeout_seconds: 1800,
            max_output_bytes: None,
            cwd_allowlist: Vec::new(),
            command_allowlist: Vec::new(),
            command_denylist: Vec::new(),
            deny_operators: false,
            allow_elevation: false,
            background_enabled: true,
            max_background: 4,
            buffer_bytes: 4 * MB,
            env_scrub: Vec::new(),
        }
    }
}

impl HostSettings {
    pub fn from_env() -> Result<Self, BadSetting> {
        let unattended = Variables::switch("UNATTENDED")?.unwrap_or(false);
        let usual = Self::default();
        let (longest, background, buffer) = match unattended {
            true => (600, 2, MB),
            false => (usual.max_timeout_seconds, usual.max_background, usual.buffer_bytes),
        };
        let patterns = |name| Variables::parse(name, Pattern::list).map(Option::unwrap_or_default);
        let settings = Self {
            unattended,
            default_cwd: Variables::parse("DEFAULT_CWD", folder)?,
            default_shell: Variables::parse("DEFAULT_SHELL", shell)?.unwrap_or(Shell::Auto),
            bash_path: Variables::parse("BASH_PATH", program)?,
            powershell_path: Variables::parse("POWERSHELL_PATH", program)?,
            max_timeout_seconds: Variables::number("MAX_TIMEOUT_SEC", 1, longest)?
                .unwrap_or(longest),
            max_output_bytes: Variables::number("MAX_OUTPUT_BYTES", 1, MAX_STREAM_BYTES)?,
            cwd_allowlist: Variables::list("CWD_ALLOWLIST", folder)?,
            command_allowlist: patterns("COMMAND_ALLOWLIST")?,
            command_denylist: patterns("COMMAND_DENYLIST")?,
            deny_operators: Variables::switch("UNATTENDED_DENY_SHELL_OPERATORS")?
                .unwrap_or(unattended),
            allow_elevation: Variables::switch("ALLOW_ELEVATION")? == Some(true) && !unattended,
            background_enabled: Variables::switch("BACKGROUND_ENABLED")?.unwrap_or(true),
            max_background: Variables::number("MAX_BACKGROUND", 0, 64)?.unwrap_or(background),
            buffer_bytes: Variables::number("PROCESS_BUFFER_BYTES", 1, 64 * MB)?.unwrap_or(buffer),
            env_scrub: Variables::list("ENV_SCRUB", |name| Ok(name.into()))?,
        };
        let acknowledged = Variables::switch("UNATTENDED_ACK_NO_ALLOWLIST")? == Some(true);
        let missing = |name, remedy| {
            Err(BadSetting { name, cause: format!("unattended mode needs it. {remedy}") })
        };
        if unattended && settings.cwd_allowlist.is_empty() {
            return missing("CWD_ALLOWLIST", "List the folders that commands may start in");
        }
        if unattended && settings.command_allowlist.is_empty() && !acknowledged {
            return missing(
                "COMMAND_ALLOWLIST",
                "List the commands that may run, or set TERMINAL_MCP_UNATTENDED_ACK_NO_ALLOWLIST=1",
            );
        }
        Ok(settings)
    }

    /// Whether they let anything happen that otherwise would not.
    pub fn loosen(&self) -> bool {
        self.unattended
            || self.allow_elevation
            || self.bash_path.is_some()
            || self.powershell_path.is_some()
    }
}

fn shell(name: &str) -> Result<Shell, String> {
    serde_json::from_value(name.into()).map_err(|error| error.to_string())
}
