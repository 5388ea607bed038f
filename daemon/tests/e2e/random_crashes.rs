//! SIGKILL at random moments, under a mix of calls and approvals.
//! `TERMGATE_TEST_KILLS` and `TERMGATE_TEST_SEED` give a longer or another run.

use std::process::Command;
use std::thread;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use crate::support::*;

/// A command that adds `word` to a file, and what became of it.
struct Attempt {
    word: String,
    id: String,
    is_approved: bool,
    status: String,
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

fn kill_at_random(mut status: Command, kills: u64, seed: u64) {
    let (mut random, mut killed) = (fastrand::Rng::with_seed(seed), None);
    for _ in 0..kills {
        let pid = eventually("a new daemon runs", || {
            let status: Value = serde_json::from_slice(&status.output().ok()?.stdout).ok()?;
            status["pid"].as_i64().filter(|&pid| Some(pid) != killed)
        });
        thread::sleep(Duration::from_millis(random.u64(..600)));
        kill_process(Pid::from_raw(pid as i32).unwrap(), Signal::KILL).unwrap();
        killed = Some(pid);
    }
}

/// The daemon may die under it.
fn try_to_approve(world: &World, id: &str) {
    let pane = world.person_runs(&format!("termgate approve {id}"));
    let has_ended = || pane.screen().lines().any(|line| line.starts_with("exit="));
    until("it asks or fails", || pane.screen().contains("[y/N]") || has_ended());
    pane.types("y\n");
    until("it has ended", has_ended);
    pane.on("kill-pane", &[]);
}

/// Answers until the answer has been heard, and returns how the request ended.
fn settle(world: &World, agent: &Agent, id: &str, approve: bool) -> String {
    loop {
        match approve {
            true => try_to_approve(world, id),
            false => drop(world.cli(&["deny", id])),
        }
        let reply = agent.call("pending_wait", json!({"id": id, "timeout_seconds": 1}));
        match reply["status"].as_str() {
            // A shim gives up on a call after five crashes in a row.
            _ if reply["error"]["code"] == "daemon_unavailable" => {}
            Some("pending" | "running") => {}
            Some(status @ ("done" | "denied" | "interrupted")) => return status.into(),
            _ => panic!("{reply:#?}"),
        }
    }
}

#[test]
fn nothing_is_lost_repeated_or_run_unapproved() {
    let world = World::new("sharing = 'all'");
    let (pane, agent) = (world.pane(), world.agent());
    // Keeps the person's tmux server from exiting between approvals.
    let _person = world.person_runs("true");
    let (kills, seed) = (setting("TERMGATE_TEST_KILLS", 15), setting("TERMGATE_TEST_SEED", 1));
    let mut status = world.command("termgate");
    status.args(["status", "--json"]);
    let killer = thread::spawn(move || kill_at_random(status, kills, seed));

    let (mut attempts, mut answered_reads) = (Vec::new(), Vec::new());
    let mut random = fastrand::Rng::with_seed(seed);
    for round in (0..).take_while(|&round| round < 8 || !killer.is_finished()) {
        let word = format!("word-{round}");
        let (read, command) = (format!("echo {word}"), format!("echo {word} >> runs"));
        let reading = agent.begin("run_command", json!({"command": read}));
        let asked = match random.bool() {
            true => agent.execute(&pane.tty, &command),
            false => agent.run(&command),
        };
        if agent.finish(reading)["status"] == "done" {
            answered_reads.push(read);
        }
        if asked["status"] == "pending" {
            let (id, is_approved) = (asked.pending(), round % 4 != 3);
            let status = settle(&world, &agent, &id, is_approved);
            attempts.push(Attempt { word, id, is_approved, status });
        }
    }
    killer.join().unwrap();
    until("the terminal still works", || agent.execute(&pane.tty, "echo well")["output"] == "well");

    let runs = world.file("runs");
    let database = rusqlite::Connection::open(world.state.join("termgate.db")).unwrap();
    let mut entries = database.prepare("SELECT entry FROM audit").unwrap();
    let entries = entries.query_map([], |row| row.get::<_, String>(0)).unwrap();
    let entries: Vec<Value> =
        entries.map(|it| serde_json::from_str(&it.unwrap()).unwrap()).collect();
    let is_logged = |field: &str, value: &str, outcome: &str| {
        entries.iter().any(|entry| entry[field] == value && entry["outcome"] == outcome)
    };
    for Attempt { word, id, is_approved, status } in &attempts {
        let times = runs.lines().filter(|line| line == word).count();
        match (is_approved, &**status) {
            (true, "done") => assert!(times == 1 && is_logged("request_id", id, "success")),
            (true, "interrupted") => assert!(times <= 1 && is_logged("request_id", id, status)),
            (false, "denied") => assert!(times == 0 && is_logged("request_id", id, status)),
            _ => panic!("{word} ended as {status}: {}", agent.wait(id).text),
        }
    }
    let was_approved = |word| attempts.iter().any(|it| it.is_approved && it.word == word);
    assert!(runs.lines().all(was_approved), "{runs}");
    assert!(answered_reads.iter().all(|read| is_logged("command", read, "success")));
    let count = |status| attempts.iter().filter(|it| it.status == status).count();
    assert!(count("done") > 0 && !answered_reads.is_empty());

    let check = database.query_row("PRAGMA integrity_check", [], |row| row.get::<_, String>(0));
    assert_eq!(check.unwrap(), "ok");
    world.cli_ok(&["log", "verify"]);
    println!(
        "{kills} kills: {} done, {} interrupted, {} denied, {} entries",
        count("done"),
        count("interrupted"),
        count("denied"),
        entries.len()
    );
}
