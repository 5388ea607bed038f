//! Real work in a live terminal.

mod commands;
mod person;
mod programs;

use crate::support::*;

struct Live<'a> {
    world: &'a World,
    agent: Agent<'a>,
    tty: String,
    shell: &'static str,
}

impl Live<'_> {
    /// Approves it if it asks.
    #[track_caller]
    fn run(&self, command: &str) -> Reply {
        let reply = self.agent.execute(&self.tty, command);
        if reply["status"] == "pending" { self.world.allowed(&self.agent, reply) } else { reply }
    }

    #[track_caller]
    fn keys(&self, text: &str, keys: &[&str]) -> Reply {
        self.agent.keys(&self.tty, text, keys)
    }

    #[track_caller]
    fn allowed_keys(&self, text: &str, keys: &[&str]) -> Reply {
        self.world.allowed(&self.agent, self.keys(text, keys))
    }

    fn state(&self) -> Value {
        self.agent.listed(&self.tty)["state"].clone()
    }

    /// On tmux the person has the pane. A built-in terminal they reach with `termgate attach`.
    fn person<'a>(&'a self, pane: Option<Pane<'a>>) -> Pane<'a> {
        pane.unwrap_or_else(|| {
            let attached = self.world.person_runs(&format!("termgate attach {}", self.tty));
            until("it is attached", || attached.screen().matches("ready>").count() > 1);
            attached
        })
    }
}

fn each_place(case: fn(&Live, Option<Pane>), shell: &'static str, on_tmux: bool) {
    let world = World::with_shell(shell);
    let (agent, pane) = (world.agent(), on_tmux.then(|| world.pane()));
    let tty = pane.as_ref().map_or_else(|| agent.new_tab("builtin"), |pane| pane.tty.clone());
    case(&Live { world: &world, agent, tty, shell }, pane);
}

/// Runs each case in bash, zsh and fish, on tmux and built in.
macro_rules! everywhere {
    ($($case:ident)*) => {$(
        mod $case {
            crate::live::everywhere!($case: bash_on_tmux bash true, zsh_on_tmux zsh true, fish_on_tmux fish true,
                bash_built_in bash false, zsh_built_in zsh false, fish_built_in fish false);
        }
    )*};
    ($case:ident: $($name:ident $shell:ident $on_tmux:literal),*) => {$(
        #[test]
        fn $name() {
            crate::live::each_place(super::$case, stringify!($shell), $on_tmux);
        }
    )*};
}
use everywhere;
