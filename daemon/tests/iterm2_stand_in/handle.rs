//! Starts `server.py`, for the contract suite and the end-to-end tests alike.

use std::cell::RefCell;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::Value;

pub const PYTHON: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../target/test-venv/bin/python");

pub struct StandIn {
    folder: PathBuf,
    server: RefCell<(Child, BufReader<ChildStdout>)>,
}

impl StandIn {
    /// `python` is [`PYTHON`], with the environment that the shells are to have.
    pub fn start(python: &mut Command, folder: &Path) -> Self {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/iterm2_stand_in/server.py");
        python.args(["-B", script]).arg(folder).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = python.spawn().expect("scripts/test installs the Python packages");
        let output = BufReader::new(child.stdout.take().unwrap());
        let stand_in = Self { folder: folder.into(), server: RefCell::new((child, output)) };
        stand_in.hear();
        stand_in
    }

    pub fn person(&self, deed: &str) -> Value {
        writeln!(self.server.borrow_mut().0.stdin.as_mut().unwrap(), "{deed}").unwrap();
        self.hear()
    }

    fn hear(&self) -> Value {
        let mut line = String::new();
        self.server.borrow_mut().1.read_line(&mut line).unwrap();
        serde_json::from_str(&line).expect("the stand-in has failed")
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        let _ = self.server.get_mut().0.wait();
        let socket = self.folder.join("tmux");
        let _ = Command::new("tmux").arg("-S").arg(socket).arg("kill-server").output();
    }
}
