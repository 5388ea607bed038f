//! Installs the model, for the contract suite and the end-to-end tests alike.

use std::path::Path;
use std::process::Command;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Writes `folder/osascript`, which keeps its Mac in `folder` and its pids in `folder/workers`.
/// `env` holds arguments for `env`, as shell text.
pub fn install(folder: &Path, env: &str) {
    let script = format!(
        r#"#!/bin/sh
echo $$ >>"${{0%/*}}/workers"
exec env {env} '{ROOT}/../target/test-venv/bin/python' -B \
    '{ROOT}/tests/terminal_app_model/osascript.py' "${{0%/*}}" "$@"
"#
    );
    // Written by a child, or a fork on another thread could hold it open while it is run.
    let mut write = Command::new("sh");
    write.args(["-c", r#"printf %s "$1" >"$0" && chmod 700 "$0""#]);
    assert!(write.arg(folder.join("osascript")).arg(script).status().unwrap().success());
}
