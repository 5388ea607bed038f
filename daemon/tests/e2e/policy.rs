//! `safety.json` and the tools that change it. The rules themselves are tested beside their code.

use std::fs;

use crate::support::*;

fn verdict(agent: &Agent, command: &str) -> Value {
    agent
        .call(
            "terminal_execute",
            json!({"tty": "/dev/ttys999", "command": command, "dry_run": true}),
        )
        .ok()["verdict"]
        .clone()
}

#[test]
fn every_change_asks_and_weakening_a_forbidden_rule_warns() {
    let world = World::new("");
    let agent = world.agent();
    let change = |tool, arguments: Value| {
        let id = agent.call(tool, arguments).pending();
        let shown = world.approve(&id);
        agent.wait(&id).is("done");
        shown.contains("FORBIDDEN")
    };
    let denied = agent.call("safety_add", json!({"pattern": "^make$", "level": "safe"})).pending();
    world.cli_ok(&["deny", &denied]);
    agent.wait(&denied).fails("denied", "the person");
    assert!(!world.state.join("safety.json").exists());

    assert!(!change(
        "safety_add",
        json!({"pattern": "^make$", "level": "safe", "description": "Builds"})
    ));
    assert_eq!(verdict(&agent, "make"), "safe");
    assert!(!change("safety_set_level", json!({"pattern": "^make$", "level": "forbidden"})));
    assert_eq!(verdict(&agent, "make"), "forbidden");
    assert!(change("safety_remove", json!({"pattern": "^make$"})));
    assert!(change(
        "safety_set_level",
        json!({"pattern": r"\bsudo\b", "level": "requires_approval"})
    ));
    assert_eq!([verdict(&agent, "make"), verdict(&agent, "sudo ls")], ["requires_approval"; 2]);

    let rules = agent.call("safety_list", json!({})).list("patterns");
    assert_eq!(rules.iter().find(|rule| rule["id"] == "sudo").unwrap()["origin"], "override");
    agent
        .call("safety_set_level", json!({"pattern": "sudo", "level": "requires_approval"}))
        .is("done");
    agent
        .call("safety_remove", json!({"pattern": "termgate-commands"}))
        .fails("forbidden", "protects termgate");
}

#[test]
fn an_approval_does_not_cover_a_rule_that_has_since_changed() {
    let world = World::new("");
    world.save("safety.json", r#"{"denylist": ["deploy"]}"#);
    let agent = world.agent();
    let id = agent.call("safety_remove", json!({"pattern": "deploy"})).pending();
    world.save("safety.json", r#"{"patterns": [{"pattern": "deploy", "level": "forbidden"}]}"#);
    world.approve(&id);
    agent.wait(&id).fails("target_changed", "policy");
    assert_eq!(verdict(&agent, "deploy"), "forbidden");
}

#[test]
fn a_broken_file_loosens_nothing_and_is_never_overwritten() {
    let world = World::new("sharing = 'all'");
    world.save("safety.json", r#"{"patterns": [{"pattern": "deploy", "level": "forbidden"}]}"#);
    let (pane, agent) = (world.pane(), world.agent());
    let addition = agent.call("safety_add", json!({"pattern": "x", "level": "safe"})).pending();
    let broken = "{\"patterns\": [\n{\"pattern\": \"deploy\" \"level\"";
    world.save("safety.json", broken);
    world.crash();

    agent.execute(&pane.tty, "echo deploy").fails("forbidden", "deploy");
    let asks = agent.execute(&pane.tty, "ls");
    asks.pending();
    assert_eq!(asks["warnings"][0]["code"], "policy_invalid");
    assert_has(&asks.text, "line 2");
    assert_has(world.cli_ok(&["status"]), "safety.json is broken");
    assert_has(world.cli_ok(&["check", "echo deploy"]), "forbidden");
    agent.call("safety_remove", json!({"pattern": "deploy"})).fails("policy_invalid", "line 2");
    world.approve(&addition);
    agent.wait(&addition).fails("policy_invalid", "line 2");
    assert_eq!(fs::read_to_string(world.state.join("safety.json")).unwrap(), broken);

    world.save("safety.json", "{}");
    agent.execute(&pane.tty, "echo deploy").ran("deploy", 0);
}

#[test]
fn a_linked_file_saved_on_windows_is_read_and_stays_linked() {
    let world = World::new("");
    let text = "\u{feff}{\r\n  // mine\r\n  \"allowlist\": [\"^make$\",],\r\n}\r\n";
    fs::write(
        world.home.join("rules"),
        text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
    )
    .unwrap();
    std::os::unix::fs::symlink(world.home.join("rules"), world.state.join("safety.json")).unwrap();
    let agent = world.agent();
    assert_eq!(verdict(&agent, "make"), "safe");
    let id = agent.call("safety_add", json!({"pattern": "^just$", "level": "safe"})).pending();
    world.approve(&id);
    agent.wait(&id).is("done");
    for part in ["// mine\r\n", "^make$", "^just$"] {
        assert_has(world.file("rules"), part);
    }
}
