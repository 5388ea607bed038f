//! Driving a live terminal, in each shell and on each back end.

use super::{Agent, Reply, World, json};

impl World {
    /// Its login shell is `shell`, with a prompt of the person's own. Every terminal is shared.
    pub fn with_shell(shell: &str) -> Self {
        let world = Self::new("sharing = 'all'");
        let program =
            world.command("sh").args(["-c", "command -v \"$0\"", shell]).output().unwrap().stdout;
        world.environment.borrow_mut().extend([
            ("SHELL", String::from_utf8(program).unwrap().trim().into()),
            ("LANG", "C.UTF-8".into()),
        ]);
        world.write(".zshrc", "precmd() { true }; PS1='ready> '; HISTSIZE=99");
        world.write(
            ".config/fish/config.fish",
            "set fish_greeting; function fish_prompt; echo -n 'ready> '; end",
        );
        // With these there, fish does not index the manual pages.
        world.write(".local/share/fish/generated_completions/none", "");
        world.write(".cache/fish/generated_completions/none", "");
        world.write(".gitconfig", "[user]\nname = Test\nemail = test@example.com\n");
        world
    }

    /// Approves a pending request, and returns what came of it.
    #[track_caller]
    pub fn allowed(&self, agent: &Agent, asked: Reply) -> Reply {
        let id = asked.pending();
        self.approve(&id);
        agent.wait(&id)
    }
}

impl Agent<'_> {
    #[track_caller]
    pub fn keys(&self, tty: &str, text: &str, keys: &[&str]) -> Reply {
        self.call(
            "terminal_send_keys",
            json!({"tty": tty, "text": text, "keys": keys, "timeout_seconds": 30}),
        )
    }

    /// Returns its id once it is typed.
    #[track_caller]
    pub fn start_command(&self, tty: &str, command: &str) -> String {
        self.call("terminal_execute", json!({"tty": tty, "command": command, "timeout_seconds": 0}))
            .is("running")
    }

    #[track_caller]
    pub fn wait_for(&self, tty: &str, pattern: &str) -> Reply {
        self.call("terminal_wait_for", json!({"tty": tty, "pattern": pattern}))
    }
}
