//! One real shell in one back end, in a home folder of its own.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use termgate_proto::reply::Failure;
use termgate_proto::values::BackendKind;

use crate::gate::Permit;
use crate::terminal::backend::{Backend, Capabilities, Listing, Screen, Tab};
use crate::terminal::builtin::Builtin;
use crate::terminal::tmux::Tmux;
use crate::terminal::{Look, Ran, Range, Run, State, Terminal, Terminals, order, poll};

/// Only a failing test waits this long.
pub const DEADLINE: Duration = Duration::from_secs(30);

/// Prompts of two lines, drawn by hooks of the person's own.
const START_UP_FILES: [(&str, &str); 4] = [
    (".bash_profile", "PROMPT_COMMAND='last=$?'\nPS1='[$last] \\W\\nready> '\n"),
    (".zshrc", "precmd() { last=$? }\nsetopt prompt_subst\nPS1=$'[$last] %1~\\nready> '\n"),
    (".profile", "PS1='ready> '\n"),
    (
        ".config/fish/config.fish",
        "set fish_greeting\nfunction fish_prompt; echo \"[$status]\"; echo -n 'ready> '; end\n",
    ),
];

pub enum Kind {
    Tmux,
    Builtin,
    Polled,
}

pub struct Rig {
    pub shell: &'static str,
    pub home: PathBuf,
    pub terminals: Terminals,
    /// Its shell has not met termgate yet.
    pub terminal: Terminal,
    /// Types as the person would.
    keyboard: Arc<dyn Backend>,
    _scratch: Scratch,
}

struct Scratch(tempfile::TempDir);

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = Command::new("tmux")
            .arg("-S")
            .arg(self.0.path().join("tmux"))
            .arg("kill-server")
            .output();
    }
}

impl Rig {
    pub async fn new(kind: Kind, shell: &'static str) -> Self {
        let scratch = Scratch(tempfile::tempdir_in("/tmp").unwrap());
        let home = scratch.0.path().canonicalize().unwrap();
        // With this there, fish does not index the manual pages.
        fs::create_dir_all(home.join(".local/share/fish/generated_completions")).unwrap();
        fs::create_dir_all(home.join(".cache/fish/generated_completions")).unwrap();
        fs::create_dir_all(home.join(".config/fish")).unwrap();
        for (name, text) in START_UP_FILES {
            fs::write(home.join(name), text).unwrap();
        }
        let path = std::env::var_os("PATH").unwrap();
        let program =
            std::env::split_paths(&path).map(|dir| dir.join(shell)).find(|file| file.is_file());
        let program =
            program.unwrap_or_else(|| panic!("{shell} is missing; scripts/test installs it"));
        let environment = vec![
            ("HOME".into(), home.clone().into()),
            ("SHELL".into(), program.into()),
            ("PATH".into(), path),
            ("LANG".into(), crate::os::UTF8_LOCALE.into()),
        ];
        let keyboard: Arc<dyn Backend> = match kind {
            Kind::Builtin => Arc::new(Builtin::new(environment)),
            Kind::Tmux | Kind::Polled => {
                let socket = home.join("tmux");
                let mut tmux = Command::new("tmux");
                tmux.env_clear().envs(environment).arg("-S").arg(&socket);
                tmux.args(["-f", "/dev/null", "new-session", "-d", "-x", "80", "-y", "24", "cat"]);
                assert!(
                    tmux.status().expect("tmux is missing; scripts/test installs it").success()
                );
                Arc::new(Tmux::new(move || Some(vec![socket.clone()])))
            }
        };
        let backend = match kind {
            Kind::Polled => Arc::new(Polled(keyboard.clone())),
            _ => keyboard.clone(),
        };
        let terminals = Terminals::new(vec![backend.clone()], home.join("it's private")).unwrap();
        let terminal = terminals.remember(&backend, backend.open(&home).await.unwrap()).unwrap();
        let rig = Self { shell, home, terminals, terminal, keyboard, _scratch: scratch };
        rig.sees("ready>").await;
        rig.becomes(State::Prompt).await;
        rig
    }

    pub async fn start(&self, command: &str) -> Result<Arc<Run>, Failure> {
        let (terminal, look) = (self.terminal.clone(), self.terminal.settled_look().await?);
        self.terminals
            .execute(Permit::for_test(order::Execute {
                terminal,
                look,
                command: command.into(),
                last_check: &|| Ok(()),
            }))
            .await
    }

    pub async fn finish(&self, run: &Run) -> Ran {
        match tokio::time::timeout(DEADLINE, run.follow(drop)).await {
            Ok(ran) => ran,
            Err(_) => panic!("the command did not end:\n{}", self.text().await),
        }
    }

    pub async fn run(&self, command: &str) -> Ran {
        match self.start(command).await {
            Ok(run) => self.finish(&run).await,
            Err(failure) => panic!("{command}: {failure}\n{}", self.text().await),
        }
    }

    pub async fn check(&self, command: &str, output: &str, exit_code: i32) {
        let ran = self.run(command).await;
        let found = (&*ran.output, ran.exit_code, ran.truncated);
        assert_eq!(found, (output, Some(exit_code), false), "{command}\n{}", self.text().await);
    }

    pub async fn person_types(&self, keys: &str) {
        self.keyboard.send_keys(&self.terminal.tab, keys).await.unwrap();
    }

    pub async fn read(&self, lines: Option<usize>) -> String {
        let order =
            order::Read(self.terminal.clone(), Range { lines, max_bytes: 1 << 20, since: None });
        self.terminals
            .read(Permit::for_test(order))
            .await
            .map_or_else(|failure| failure.message, |read| read.text)
    }

    pub async fn text(&self) -> String {
        self.read(None).await
    }

    pub async fn sees(&self, wanted: &str) {
        let (began, backoff) = (std::time::Instant::now(), poll::Backoff::new());
        while !self.text().await.contains(wanted) {
            assert!(began.elapsed() < DEADLINE, "no {wanted:?} in:\n{}", self.text().await);
            backoff.pause().await;
        }
    }

    pub async fn looks(&self, is_wanted: impl Fn(&Look) -> bool) {
        let found = poll::until(DEADLINE, || self.terminal.look().ok().filter(&is_wanted)).await;
        assert!(found.is_some(), "{:?}\n{}", self.terminal.look(), self.text().await);
    }

    pub async fn becomes(&self, state: State) {
        self.looks(|look| look.activity == state).await;
    }
}

/// A back end cut down to what Terminal.app offers: no stream, no keys without Return, no word of
/// the screen's mode, and only ever the whole history.
struct Polled(Arc<dyn Backend>);

#[async_trait]
impl Backend for Polled {
    fn kind(&self) -> BackendKind {
        BackendKind::TerminalApp
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities::default()
    }

    async fn list(&self) -> Listing {
        self.0.list().await
    }

    async fn describe(&self, tab: &Tab) -> Result<Tab, Failure> {
        Ok(Tab { on_alternate_screen: false, ..self.0.describe(tab).await? })
    }

    async fn read(&self, tab: &Tab, _: Option<usize>) -> Result<Screen, Failure> {
        self.0.read(tab, None).await
    }

    async fn send_line(&self, tab: &Tab, line: &str) -> Result<(), Failure> {
        assert!(line.len() < 1024, "macOS would cut this line: {line}");
        self.0.send_line(tab, line).await
    }

    async fn clear(&self, tab: &Tab) -> Result<(), Failure> {
        self.0.clear(tab).await
    }

    async fn open(&self, cwd: &Path) -> Result<Tab, Failure> {
        self.0.open(cwd).await
    }

    async fn close(&self, tab: &Tab) -> Result<(), Failure> {
        self.0.close(tab).await
    }
}
