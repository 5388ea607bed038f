//! The hosts that termgate knows, and where each lists its MCP servers.

use std::fmt;
use std::path::PathBuf;

use clap::ValueEnum;

use crate::os::Platform;
use crate::setup::Machine;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Host {
    ClaudeCode,
    ClaudeDesktop,
    Cursor,
    Vscode,
    Codex,
    Gemini,
    LmStudio,
    Zed,
    Windsurf,
}

#[derive(Clone, Copy)]
pub enum Format {
    /// Servers are under `key`. `typed` ones need `"type": "stdio"`.
    Json {
        key: &'static str,
        typed: bool,
    },
    Toml,
}

impl Host {
    pub fn all() -> impl Iterator<Item = Self> {
        Self::value_variants().iter().copied()
    }

    /// As `--host` takes it.
    pub fn id(self) -> String {
        self.to_possible_value().map(|value| value.get_name().into()).unwrap_or_default()
    }

    pub fn is_installed(self, machine: &Machine) -> bool {
        self.places(machine).iter().any(|(folder, file)| folder.is_dir() || file.exists())
    }

    pub fn file(self, machine: &Machine) -> PathBuf {
        let mut places = self.places(machine);
        let with_file = places.iter().position(|(_, file)| file.exists());
        let with_folder = places.iter().position(|(folder, _)| folder.is_dir());
        places.swap_remove(with_file.or(with_folder).unwrap_or(0)).1
    }

    pub(super) fn format(self) -> Format {
        match self {
            Self::Codex => Format::Toml,
            Self::Vscode => Format::Json { key: "servers", typed: true },
            Self::Zed => Format::Json { key: "context_servers", typed: false },
            _ => Format::Json { key: "mcpServers", typed: self == Self::ClaudeCode },
        }
    }

    /// The host's own folder and its settings file, the likeliest first.
    fn places(self, machine: &Machine) -> Vec<(PathBuf, PathBuf)> {
        let (home, settings) = (&machine.home, machine.settings_folder());
        let (folders, name) = match self {
            Self::ClaudeCode => {
                let [folder, beside] =
                    [".claude", ""].map(|default| machine.folder("CLAUDE_CONFIG_DIR", default));
                return vec![(folder, beside.join(".claude.json"))];
            }
            Self::ClaudeDesktop => (vec![settings.join("Claude")], "claude_desktop_config.json"),
            Self::Cursor => (vec![home.join(".cursor")], "mcp.json"),
            Self::Vscode => (vec![settings.join("Code/User")], "mcp.json"),
            Self::Codex => (vec![machine.folder("CODEX_HOME", ".codex")], "config.toml"),
            Self::Gemini => (vec![home.join(".gemini")], "settings.json"),
            Self::LmStudio => {
                (vec![home.join(".lmstudio"), home.join(".cache/lm-studio")], "mcp.json")
            }
            Self::Zed if machine.platform == Platform::MacOs => {
                (vec![home.join(".config/zed")], "settings.json")
            }
            Self::Zed => (vec![settings.join("zed")], "settings.json"),
            Self::Windsurf => (vec![home.join(".codeium/windsurf")], "mcp_config.json"),
        };
        folders.into_iter().map(|folder| (folder.clone(), folder.join(name))).collect()
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::ClaudeCode => "Claude Code",
            Self::ClaudeDesktop => "Claude Desktop",
            Self::Cursor => "Cursor",
            Self::Vscode => "VS Code",
            Self::Codex => "Codex",
            Self::Gemini => "Gemini CLI",
            Self::LmStudio => "LM Studio",
            Self::Zed => "Zed",
            Self::Windsurf => "Windsurf",
        })
    }
}
