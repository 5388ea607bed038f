//! What a terminal is doing, as the kernel sees it. The same on every back end.

use serde::{Deserialize, Serialize};

use super::TerminalId;
use super::shell::Dialect;
use crate::os::{self, Device, Process, ProcessId, TtyMode};

/// More than this tells the agent nothing new, and a build can start thousands.
const MAX_PROCESSES: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Prompt,
    Running,
    /// An editor, a pager or the like.
    FullScreen,
    Password,
    CopyMode,
}

#[derive(Clone, Debug)]
pub struct Look {
    /// What the programs are doing. Never `CopyMode`, which only the back end knows about.
    pub activity: State,
    pub foreground: Process,
    /// Set when the foreground program is an interactive shell that termgate can drive.
    pub shell: Option<Dialect>,
    pub cwd: Option<String>,
    pub programs: Vec<String>,
    /// One of the foreground shell's stopped or background jobs.
    job: Option<String>,
    /// Whether no other process shares the foreground.
    pub(super) is_alone: bool,
    pub device: Option<Device>,
}

impl Look {
    /// `None` once the terminal has closed.
    pub(super) fn at(terminal: &TerminalId, on_alternate_screen: bool) -> Option<Self> {
        let root = terminal.shell.find()?;
        let mode = os::tty_mode(&terminal.tty).ok()?;
        let everyone = family(root.clone());
        let in_front: Vec<&Process> = (everyone.iter())
            .filter(|process| Some(process.group) == root.foreground_group)
            .collect();
        let foreground = *in_front.first().unwrap_or(&&root);
        // Only a shell of our own user reveals its folder. Any other is just a running program.
        let cwd = os::cwd(foreground.id.pid);
        let shell = Dialect::of_interactive(foreground).filter(|_| cwd.is_some());
        let paging =
            || in_front.iter().any(|p| matches!(&*p.name, "less" | "more" | "most" | "pager"));
        let activity = match shell {
            _ if !mode.raw && !mode.echo => State::Password,
            Some(shell) if is_at_prompt(shell, mode, in_front.len()) => State::Prompt,
            _ if mode.raw && (on_alternate_screen || paging()) => State::FullScreen,
            _ => State::Running,
        };
        // Prompts keep helpers in the background: copies of the shell, and gitstatusd.
        let is_job = |process: &&Process| {
            process.parent == foreground.id.pid
                && process.name != foreground.name
                && !process.name.starts_with("gitstatusd")
        };
        Some(Self {
            activity,
            foreground: foreground.clone(),
            shell,
            cwd: cwd.or_else(|| os::cwd(root.id.pid)).map(|cwd| cwd.to_string_lossy().into()),
            programs: everyone.iter().map(|process| process.name.clone()).collect(),
            job: everyone.iter().find(is_job).map(|process| process.name.clone()),
            is_alone: in_front.len() == 1,
            device: root.terminal,
        })
    }

    pub fn is_busy(&self) -> bool {
        self.activity != State::Prompt
    }

    /// The name of a program that closing the terminal would end.
    pub fn work(&self) -> Option<&str> {
        if self.is_busy() { Some(&self.foreground.name) } else { self.job.as_deref() }
    }

    pub(super) fn is_prompt_of(&self, shell: ProcessId) -> bool {
        self.activity == State::Prompt && self.foreground.id == shell
    }
}

fn is_at_prompt(shell: Dialect, mode: TtyMode, processes_in_front: usize) -> bool {
    match shell {
        _ if processes_in_front == 0 => false,
        // `read -n` is raw too, but unlike readline it leaves Return translated.
        Dialect::Bash => mode.raw && !mode.return_is_newline,
        Dialect::Zsh | Dialect::Fish => mode.raw,
        // It may have no line editor, and then the mode says nothing.
        Dialect::Sh => processes_in_front == 1,
    }
}

/// `root` and its descendants on the same terminal, parents first.
fn family(root: Process) -> Vec<Process> {
    let terminal = root.terminal;
    let mut family = vec![root];
    let mut next = 0;
    while next < family.len() && family.len() < MAX_PROCESSES {
        let children = os::children(family[next].id.pid).into_iter().filter_map(os::process);
        // macOS does not tell the terminal of another user's process, such as sudo.
        family.extend(children.filter(|child| child.terminal == terminal || child.id.started == 0));
        next += 1;
    }
    family
}
