//! Shows the main job once, as an MCP client of the shim at the given path. `scripts/install`
//! runs it.

use std::error::Error;
use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{ChildStdin, ChildStdout, Command, ExitCode, Stdio};

use serde_json::{Value, json};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

struct Client {
    requests: ChildStdin,
    replies: Lines<BufReader<ChildStdout>>,
    sent: u32,
}

impl Client {
    fn request(&mut self, method: &str, params: Value) -> Result<Value> {
        self.sent += 1;
        writeln!(
            self.requests,
            "{}",
            json!({"jsonrpc": "2.0", "id": self.sent, "method": method, "params": params})
        )?;
        let mut reply: Value =
            serde_json::from_str(&self.replies.next().ok_or("the shim exited")??)?;
        Ok(reply.get_mut("result").ok_or("the shim rejected a request")?.take())
    }

    /// Returns the result's text and its fields.
    fn call(&mut self, tool: &str, arguments: Value) -> Result<(String, Value)> {
        let mut result =
            self.request("tools/call", json!({"name": tool, "arguments": arguments}))?;
        Ok((text(&result["content"][0]["text"]).into(), result["structuredContent"].take()))
    }

    fn show(&mut self, tty: &Value, command: &str) -> Result<Value> {
        println!("\nThe agent asks to run: {command}");
        let (text, fields) =
            self.call("terminal_execute", json!({"tty": tty, "command": command}))?;
        text.lines().for_each(|line| println!("  {line}"));
        Ok(fields)
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn tour(client: &mut Client) -> Result<()> {
    let name = json!({"name": "termgate tour", "version": env!("CARGO_PKG_VERSION")});
    client.request(
        "initialize",
        json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": name}),
    )?;
    writeln!(
        client.requests,
        "{}",
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"})
    )?;

    let (opening, opened) = client.call("terminal_new_tab", json!({"backend": "builtin"}))?;
    let tty = opened.get("tty").ok_or(opening)?;
    println!("An agent opens a built-in terminal, {}.", text(tty));
    let ran = client.show(tty, "uname -sm")?;
    // Aimed at an empty folder of our own, in case the person has lowered the rule.
    let scratch = tempfile::tempdir()?;
    let refused = client.show(tty, &format!("rm -rf '{}'", scratch.path().display()))?;
    client.call("terminal_close_tab", json!({"tty": tty}))?;

    println!("\nThe audit log ends:");
    let (_, log) = client.call("audit_log_tail", json!({"count": 5}))?;
    for entry in log["entries"].as_array().into_iter().flatten() {
        let [time, tool, outcome, command] =
            ["timestamp", "tool", "outcome", "command"].map(|key| text(&entry[key]));
        println!("  {}", format!("{time}  {tool:<18}  {outcome:<7}  {command}").trim_end());
    }
    if ran["exit_code"] != 0 || refused["status"] != "refused" {
        return Err(
            "the first command should have run and the second been refused; see `termgate status`"
                .into(),
        );
    }
    Ok(())
}

fn run() -> Result<()> {
    let mut shim =
        Command::new(std::env::args_os().nth(1).ok_or("usage: tour PATH-TO-termgate-mcp")?)
            .args(["--allow", "destructive"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
    let (requests, replies) =
        shim.stdin.take().zip(shim.stdout.take()).ok_or("no pipes to the shim")?;
    let outcome = tour(&mut Client { requests, replies: BufReader::new(replies).lines(), sent: 0 });
    shim.wait()?;
    outcome
}

fn main() -> ExitCode {
    run().map_or_else(
        |error| {
            eprintln!("The tour stopped: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
