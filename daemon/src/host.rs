//! The program that spawned a shim.

use serde::{Deserialize, Serialize};

use crate::os::{self, Process, ProcessId};
use crate::terminal::Dialect;

/// Programs that only start another and wait for it. `disclaimer` is Claude Desktop's.
const WRAPPERS: &[&str] = &[
    "env",
    "timeout",
    "nice",
    "nohup",
    "stdbuf",
    "time",
    "npx",
    "uv",
    "uvx",
    "cargo",
    "disclaimer",
];
/// Programs that start everything, and so say nothing about who is asking.
const ROOTS: &[&str] = &["systemd", "login", "sshd", "tmux", "tmux: server"];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Host {
    pub process: ProcessId,
    /// As the kernel knows it.
    pub program: String,
    /// The name it gives itself. For display only.
    pub client: Option<String>,
}

impl Host {
    /// The shim's nearest ancestor that is no mere wrapper.
    pub fn of_shim(pid: u32) -> Option<Self> {
        let mut lineage = os::lineage(pid);
        let mut host = lineage.next()?;
        for parent in
            lineage.take_while(|parent| parent.id.pid != 1 && !ROOTS.contains(&&*parent.name))
        {
            host = parent;
            if !is_wrapper(&host) {
                break;
            }
        }
        Some(Self { process: host.id, program: host.name, client: None })
    }

    pub fn calling_itself(&self, client: Option<&str>) -> Self {
        Self { client: client.map(|name| crate::text::abridged(name, 40)), ..self.clone() }
    }
}

impl std::fmt::Display for Host {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        // What the kernel says comes first, where no chosen name can push it out of sight.
        write!(f, "{} (pid {})", self.program, self.process.pid)?;
        self.client.iter().try_for_each(|client| write!(f, ", calling itself “{client}”"))
    }
}

fn is_wrapper(process: &Process) -> bool {
    // A script goes by its own name, so look at the interpreter.
    let interpreter = os::arguments(process.id.pid).into_iter().next().unwrap_or_default();
    let is_shell = interpreter.rsplit('/').next().and_then(Dialect::named).is_some();
    let is_script = is_shell && Dialect::of_interactive(process).is_none();
    WRAPPERS.contains(&&*process.name) || (is_script && os::children(process.id.pid).len() == 1)
}
