//! `termgate` itself, and who may consent through it.

use std::fs::{self, File};

use crate::support::*;

#[test]
fn check_needs_no_daemon() {
    let world = World::new("");
    assert!(world.cli_ok(&["check", "git status"]).starts_with("safe"));
    let report: Value =
        serde_json::from_str(&world.cli_ok(&["check", "--json", "rm -rf scratch"])).unwrap();
    assert_eq!(
        (&report["verdict"], &report["rule"]["id"]),
        (&json!("forbidden"), &json!("recursive-delete"))
    );

    fs::create_dir(world.home.join(".ssh")).unwrap();
    fs::write(world.home.join(".ssh/config"), "").unwrap();
    assert!(world.cli_ok(&["check", "--cwd", ".ssh", "cat config"]).starts_with("forbidden"));

    world.save("safety.json", r#"{"denylist": ["^npm"], "allowlist": ["^npm ls"]}"#);
    assert_has(
        world.cli_ok(&["check", "ls; npm ls"]),
        "the safety.json rule “^npm” hides the safety.json rule “^npm ls”",
    );
    assert!(world.cli_ok(&["check", "--shell", "pwsh", "ls"]).starts_with("requires_approval"));

    fs::write(world.home.join("lines"), "\"ls\"\r\n\n\"make\"\nls\n").unwrap();
    let input = File::open(world.home.join("lines")).unwrap();
    let output =
        world.command("termgate").args(["check", "--stdin"]).stdin(input).output().unwrap();
    let reports = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>();
    assert_eq!(
        reports.map(|report| report.unwrap()["verdict"].take()).collect::<Vec<_>>(),
        ["safe", "requires_approval"]
    );
    assert_has(String::from_utf8(output.stderr).unwrap(), "line 4");
    assert!(world.status().is_none());
}

#[test]
fn status_and_pending_describe_the_daemon() {
    let world = World::new("");
    let (pane, agent) = (world.pane(), world.agent());
    let id = agent.execute(&pane.tty, "make\x1b[2K all").pending();
    for listing in [world.cli_ok(&["status"]), world.cli_ok(&["pending"])] {
        for part in [&id[..8], "make‹U+001B›[2K all", &pane.tty] {
            assert_has(&listing, part);
        }
    }
    assert_has(world.cli_error(&["deny", "zz"]), "no request \"zz\"");
    assert_has(world.cli_error(&["unshare"]), "no terminal");
}

#[test]
fn only_a_typed_yes_approves() {
    let world = World::new("");
    let (pane, agent) = (world.pane(), world.agent());
    let id = agent.read(&pane.tty).pending();
    let prompt = world.person_runs(&format!("yes | termgate approve {id}"));
    prompt.sees("[y/N]");
    prompt.types("\n");
    prompt.sees("exit=1");
    world.pending(1);
}

#[test]
fn no_process_of_an_agents_can_consent() {
    let world = World::new("");
    // A script gets past the rule that forbids the command by name.
    world.save("safety.json", r#"{"allowlist": ["^sh sneak$"]}"#);
    let (pane, agent) = (world.pane(), world.agent());
    let id = agent.read(&pane.tty).pending();
    let attempts = format!("termgate approve {id}; termgate share {}; termgate resume", pane.tty);
    fs::write(world.home.join("sneak"), &attempts).unwrap();
    for (backend, why) in
        [("builtin", "descends from termgate itself"), ("tmux", "a command that an agent started")]
    {
        let tty = agent.new_tab(backend);
        agent.execute(&tty, &attempts).fails("forbidden", "termgate's own controls");
        assert_eq!(
            agent.execute(&tty, "sh sneak").ok()["output"].as_str().unwrap().matches(why).count(),
            3
        );
    }
    assert_has(world.cli_error(&["approve", &id]), "may not approve");

    // A host in a terminal, with a child that has that terminal too.
    fs::write(world.home.join("host"), format!("sleep 100 | termgate-mcp &\nuntil termgate status | grep -q \"pid $$\"; do sleep 0.05; done\n{attempts}\necho tried; read line")).unwrap();
    pane.runs("sh host", "sh");
    assert_eq!(pane.sees("tried").matches("descends from a connected MCP host").count(), 3);
    agent
        .call("terminal_execute", json!({"tty": pane.tty, "command": "y", "force": true}))
        .fails("protected_terminal", "MCP host");

    world.configure("approval.cli = 'never'");
    assert_has(world.person_runs(&format!("termgate approve {id}")).sees("exit=1"), "never");
    world.pending(1);
    assert_eq!(agent.history("tool", "approve"), ["refused"; 5]);
}

#[test]
fn a_terminal_takes_no_agent_input_while_it_asks_the_person() {
    let world = World::new("sharing = 'all'");
    let (pane, agent) = (world.pane(), world.agent());
    let id = agent.call("safety_add", json!({"pattern": "x", "level": "safe"})).pending();
    pane.types(&format!("termgate approve {id}\n"));
    pane.sees("[y/N]");
    agent
        .call("terminal_execute", json!({"tty": pane.tty, "command": "y", "force": true}))
        .fails("protected_terminal", "termgate prompt");
}

#[test]
fn neither_a_headless_command_nor_a_raw_message_can_consent() {
    let world = World::new("sharing = 'all'");
    world.save("safety.json", r#"{"allowlist": ["^python3 raw$"]}"#);
    let (pane, agent) = (world.pane(), world.agent());
    let id = agent.execute(&pane.tty, "touch file").pending();
    let script = format!(
        "import json, os, socket\n\
         line = socket.socket(socket.AF_UNIX); line.connect(os.environ['TERMGATE_HOME'] + '/termgate.sock')\n\
         line = line.makefile('rw'); line.write(line.readline() + '\"cli\"\\n')\n\
         for message in {}:\n    print(json.dumps(message), file=line, flush=True); print(line.readline())",
        json!([
            {"approve": {"id": id}},
            {"share": {"tty": pane.tty}},
            {"attach": {"tty": pane.tty, "columns": 80, "rows": 24}},
            {"purge": {"before": 1}},
            "resume",
        ])
    );
    world.write("raw", &script);
    let from_host = world.command("python3").arg("raw").output().unwrap().stdout;
    for said in [
        agent.run("python3 raw").string("stdout"),
        agent.execute(&pane.tty, "python3 raw").string("output"),
        String::from_utf8(from_host).unwrap(),
    ] {
        assert_eq!(said.matches("not_permitted").count(), 5, "{said}");
    }
    agent.run(&format!("termgate approve {id}")).fails("command_denied", "own controls");
    world.pending(1);
}
