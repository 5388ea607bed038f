//! Hosts with `TERMINAL_MCP_*` settings, and their headless commands.

use std::path::Path;
use std::process::Command;

use super::{Agent, Reply, World, eventually, json, until};

/// `TERMINAL_MCP_*` settings, without that prefix.
pub type Settings<'a> = &'a [(&'a str, &'a str)];

impl World {
    pub fn shim_with(&self, settings: Settings) -> Command {
        let mut shim = self.command("termgate-mcp");
        shim.args(["--allow", "interact"]);
        shim.envs(settings.iter().map(|(name, value)| (format!("TERMINAL_MCP_{name}"), value)));
        shim
    }

    pub fn agent_with(&self, settings: Settings) -> Agent<'_> {
        Agent::start(&mut self.shim_with(settings))
    }

    /// Its host is a process of its own, where the other agents' is the test.
    pub fn other_host(&self) -> Agent<'_> {
        let host = "import subprocess; subprocess.run(['termgate-mcp', '--allow', 'interact'])";
        Agent::start(self.command("python3").args(["-c", host]))
    }

    /// An agent whose commands run without asking, anywhere in the home folder.
    pub fn free_agent(&self, settings: Settings) -> Agent<'_> {
        let free = [
            ("UNATTENDED", "1"),
            ("CWD_ALLOWLIST", "~"),
            ("UNATTENDED_ACK_NO_ALLOWLIST", "1"),
            ("UNATTENDED_DENY_SHELL_OPERATORS", "0"),
        ];
        self.agent_with(&[&free, settings].concat())
    }

    pub fn trusting() -> Self {
        Self::new("trust_host_settings = true")
    }

    /// Writes `tree.sh`, and returns the command that runs it. It makes a child, an
    /// orphan, one that ignores SIGTERM with no environment, and one that turns daemon.
    pub fn family(&self) -> &'static str {
        self.write("tree.sh", include_str!("tree.sh"));
        "sh tree.sh"
    }

    /// Waits until all of the family has started.
    pub fn family_pids(&self) -> Vec<i32> {
        eventually("the whole family runs", || {
            let pids: Vec<_> = self.file("pids").lines().map(|pid| pid.parse().unwrap()).collect();
            (pids.len() == 5).then_some(pids)
        })
    }

    /// Lets the commands find the `pwsh` that `scripts/test` installs.
    pub fn add_powershell(&self) {
        let installed = Path::new(env!("CARGO_MANIFEST_DIR")).join("../target/test-pwsh/bin");
        let mut environment = self.environment.borrow_mut();
        let path = environment.iter_mut().find(|(name, _)| *name == "PATH").unwrap();
        path.1.push(format!(":{}", installed.display()));
        let offline = [("POWERSHELL_TELEMETRY_OPTOUT", "1"), ("POWERSHELL_UPDATECHECK", "Off")];
        environment.extend(offline.map(|(name, value)| (name, value.into())));
    }
}

impl Agent<'_> {
    #[track_caller]
    pub fn run(&self, command: &str) -> Reply {
        self.call("run_command", json!({"command": command}))
    }

    #[track_caller]
    pub fn background(&self, command: &str) -> Reply {
        self.call("start_background_process", json!({"command": command}))
    }

    #[track_caller]
    pub fn output(&self, id: &str) -> Reply {
        self.call("read_process_output", json!({"process_id": id, "wait_sec": 30}))
    }

    #[track_caller]
    pub fn stop(&self, id: &str) -> Reply {
        self.call("stop_process", json!({"process_id": id, "timeout_sec": 1}))
    }

    #[track_caller]
    pub fn processes(&self) -> Vec<super::Value> {
        self.call("list_processes", json!({})).list("processes")
    }

    #[track_caller]
    pub fn await_exit(&self, id: &str) {
        until("it exits", || {
            self.processes().iter().any(|row| row["process_id"] == id && row["running"] == false)
        });
    }
}

impl Reply {
    #[track_caller]
    pub fn started(&self) -> String {
        self.ok().string("process_id")
    }

    #[track_caller]
    pub fn printed(&self, stdout: &str, stderr: &str, exit_code: i32) {
        self.is("done");
        let found = (&*self.string("stdout"), &*self.string("stderr"), &self["exit_code"]);
        assert_eq!(found, (stdout, stderr, &exit_code.into()));
        for part in [&format!("exit {exit_code} in "), stdout.trim_end(), stderr.trim_end()] {
            super::assert_has(&self.text, part);
        }
    }
}

/// Those that still run. A zombie, which a container's init may never reap, does not.
pub fn survivors(pids: &[i32]) -> Vec<i32> {
    let runs = |pid: &i32| {
        let pid = pid.to_string();
        let state = Command::new("ps").args(["-o", "stat=", "-p", &pid]).output().unwrap().stdout;
        state.trim_ascii().first().is_some_and(|&state| state != b'Z')
    };
    pids.iter().copied().filter(runs).collect()
}
