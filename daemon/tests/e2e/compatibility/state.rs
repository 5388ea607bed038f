//! Checks a release's state folder against `meaning.json`, which is what that release made of it.

use super::transplant::{self, Transplant};
use super::*;

/// Their wording is free, but one that said something must still say something.
const PROSE: [&str; 12] = [
    "hint", "host", "label", "message", "note", "offers", "reasons", "scope", "settings", "title",
    "until", "warnings",
];

/// Untouched, so its terminals and hosts are gone, and its requests may be years overdue.
pub fn opens_whole(release: &Release) {
    let (world, meaning) = (World::new(""), release.json("meaning.json"));
    transplant::install(release, &meaning, &world);
    // The configuration names its tmux server.
    world.pane();
    world.cli_ok(&["start"]);
    assert_eq!(world.status().unwrap()["faults"], json!([]));

    for request in items(&meaning["waiting"]) {
        until(&format!("{request} still waits, or has ended without acting"), || {
            let waits = items(&listing(&world, "pending")).any(|it| it["id"] == request["id"]);
            let log = log(&world);
            let steps = log.iter().filter(|entry| entry["request_id"] == request["id"]);
            let steps: Vec<_> = steps.map(|entry| entry["outcome"].as_str().unwrap()).collect();
            match steps[..] {
                ["pending"] => waits && request["tty"].is_null(),
                ["pending", "denied" | "refused"] => !waits,
                _ => panic!("{request} went through {steps:?}"),
            }
        });
    }
    let lasting: Value =
        items(&meaning["grants"]).filter(|it| it["host"].is_null()).cloned().collect();
    assert_holds(&listing(&world, "grants"), &lasting, &PROSE, "grants");
    for (command, verdict) in entries(&meaning["verdicts"]) {
        assert_eq!(world.cli_ok(&["check", command]).split_whitespace().next(), verdict.as_str());
    }

    world.cli_ok(&["stop"]);
    let recorded = meaning["log"].as_array().unwrap();
    assert_holds(&log(&world)[..recorded.len()].into(), &meaning["log"], &[], "log");
    let last = recorded.last().unwrap();
    let tip = format!("{}:{}", last["sequence"], last["hash"].as_str().unwrap());
    world.cli_ok(&["log", "verify", "--expect", &tip]);
    world.cli_ok(&["log", "report", "report.html"]);
    assert_has(world.file("report.html"), "data:image/png");
    let mirror = fs::read_to_string(world.state.join("audit.jsonl")).unwrap();
    let added = mirror.strip_prefix(&release.text("state/audit.jsonl"));
    assert!(added.is_some_and(|added| !added.is_empty()), "{mirror}");
}

/// As if the daemon had been replaced a moment ago, with the host and the terminals still there.
pub fn means_the_same(release: &Release) {
    let (world, meaning) = (World::new(""), release.json("meaning.json"));
    for (name, text) in entries(&meaning["files"]) {
        world.write(&format!("project/{name}"), text.as_str().unwrap());
    }
    world.write(".bash_profile", &(world.file(".bash_profile") + "cd ~/project\n"));
    let [shared, private, repl] = [(); 3].map(|()| world.pane());
    repl.types("python3 -q\n");
    repl.sees(">>>");
    let panes = [("shared", &*shared.tty), ("private", &*private.tty), ("repl", &*repl.tty)];
    let meaning = Transplant::perform(release, &meaning, &world, &panes).moved(&meaning);
    let agent = Agent::start(world.shim_with(&[]).args(["--toolsets", "terminal,process,layout"]));

    for result in items(&meaning["ended"]) {
        let call = json!({"name": "pending_wait", "arguments": {"id": result["id"]}});
        let fetched = &agent.request("tools/call", call)["result"]["structuredContent"];
        assert_holds(fetched, result, &PROSE, "a result");
    }
    assert_holds(&listing(&world, "pending"), &meaning["waiting"], &PROSE, "waiting");
    assert_holds(&listing(&world, "grants"), &meaning["grants"], &PROSE, "grants");

    agent.run("pwd").fails("paused", "paused");
    world.person_runs("termgate resume").sees("exit=0");
    let id = meaning["waiting"][0]["id"].as_str().unwrap();
    world.approve(id);
    assert_has(agent.wait(id).ok().string("output"), "approved.");
    // A host can have only so many waiting.
    for request in items(&meaning["waiting"]).skip(1) {
        world.cli_ok(&["deny", request["id"].as_str().unwrap()]);
    }

    agent.read(&shared.tty).is("done");
    agent.read(&private.tty).pending();
    for call in items(&meaning["granted"]) {
        let reply = agent.call(call["tool"].as_str().unwrap(), call["arguments"].clone());
        assert_ne!(reply.ok()["status"], "pending", "{call}");
    }
    agent.run("make test").pending();
    let settings = entries(&meaning["host_settings"]).map(|(key, it)| (key, it.as_str().unwrap()));
    Agent::start(world.shim_with(&[]).envs(settings)).run("pwd").is("done");
    world.agent_with(&[("ALLOW_ELEVATION", "1")]).run("pwd").pending();

    assert_eq!(agent.call("window_arrange_list", json!({})).list("arrangements"), ["saved"]);
    agent.run("echo badge-1234").printed("badge-[masked]\n", "", 0);
    let closed = world.agent().call("terminal_close_tab", json!({"tty": shared.tty}));
    closed.fails("tool_disabled", "terminal_close_tab");
    world.cli_ok(&["log", "verify"]);
}

fn listing(world: &World, command: &str) -> Value {
    serde_json::from_str(&world.cli_ok(&[command, "--json"])).unwrap()
}

fn log(world: &World) -> Vec<Value> {
    let lines = world.cli_ok(&["log", "--json"]);
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// `now` may have more fields.
fn assert_holds(now: &Value, then: &Value, prose: &[&str], path: &str) {
    let is_blank = |value: &Value| value.is_null() || value == "" || *value == json!([]);
    match (now, then) {
        (Value::Object(_), Value::Object(fields)) => {
            for (key, old) in fields {
                let path = format!("{path}.{key}");
                match prose.contains(&key.as_str()) {
                    true => assert!(is_blank(old) || !is_blank(&now[key]), "{path} is blank"),
                    false => assert_holds(&now[key], old, prose, &path),
                }
            }
        }
        (Value::Array(new), Value::Array(old)) if new.len() == old.len() => {
            for (at, (new, old)) in new.iter().zip(old).enumerate() {
                assert_holds(new, old, prose, &format!("{path}[{at}]"));
            }
        }
        _ => assert_eq!(now, then, "{path}"),
    }
}
