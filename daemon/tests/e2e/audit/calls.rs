//! What real calls leave in the trail, and what they must not.

use super::*;

#[test]
fn no_secret_reaches_a_reply_or_any_file() {
    let world = World::new("sharing = 'all'");
    let [printed, wrapped, typed, piped, refused] = [(); 5].map(|()| made_up_token());
    let password = format!("Zq{}", fastrand::u64(1 << 60..));
    world.write("notes.txt", &format!("key {printed}\nDB=postgres://me:{password}@db/x\n"));
    world.write(
        "slowly",
        &format!("printf {}; sleep 0.5; echo {}; sleep 100", &piped[..20], &piped[20..]),
    );
    let (pane, agent) = (world.pane(), world.agent());
    pane.types(&format!("echo {} {wrapped}; seq 200\n", "x".repeat(85)));
    pane.sees("200\nready>");

    let mut said = vec![
        agent.read(&pane.tty),
        agent.execute(&pane.tty, "grep -n . notes.txt"),
        agent.run("cat notes.txt"),
    ];
    said.iter().for_each(|reply| assert_has(&reply.ok().text, "[masked]"));
    assert_eq!(agent.wait_for(&pane.tty, &printed[4..12])["matched"], false);
    said.extend(
        (20..60)
            .step_by(13)
            .map(|bytes| agent.call("terminal_read", json!({"tty": pane.tty, "max_bytes": bytes}))),
    );
    said.push(agent.execute(&pane.tty, &format!("sudo echo {refused}")));

    let id = agent.execute(&pane.tty, &format!("API_TOKEN={typed} env | grep API_")).pending();
    said.push(agent.call("pending_list", json!({})));
    assert_has(world.approve(&id), &typed);
    said.push(agent.wait(&id));
    assert_eq!(said.last().unwrap()["output"], "API_TOKEN=[masked]");

    let process = world.allowed(&agent, agent.background("sh slowly")).started();
    until("it has printed all", || {
        said.push_mut(agent.output(&process)).string("stdout").ends_with('\n')
    });
    said.push(agent.call("audit_log_tail", json!({"count": 1000})));

    let secrets =
        [&printed[8..], &wrapped[20..], &typed[8..], &piped[20..], &refused[8..], &password];
    for reply in &said {
        assert!(secrets.iter().all(|secret| !format!("{reply:?}").contains(secret)), "{reply:#?}");
    }
    assert_eq!(world.files_holding(&secrets), [""; 0]);
    assert_ne!(world.files_holding(&["notes.txt"]), [""; 0]);
    verified(&world);
}

#[test]
fn every_call_is_logged_and_every_write_has_evidence() {
    let world = World::new("sharing = 'all'");
    let (pane, agent) = (world.pane(), world.agent());
    let ran = agent.execute(&pane.tty, "seq 4242 4243");
    let evidence = fs::read_to_string(ran.string("evidence")).unwrap();
    for part in ["seq 4242 4243", "## Before", "## After", "4243"] {
        assert_has(&evidence, part);
    }
    assert!(
        evidence.lines().any(|line| line.starts_with('+') && line.ends_with("4243")),
        "{evidence}"
    );
    until("it is drawn", || Path::new(&ran.string("evidence")).with_extension("png").exists());
    let running = agent.call(
        "terminal_execute",
        json!({"tty": pane.tty, "command": "sleep 100", "timeout_seconds": 0}),
    );
    for reply in [running, agent.run("echo hi"), agent.call("terminal_new_tab", json!({}))] {
        assert!(Path::new(&reply.string("evidence")).is_file());
    }

    let text = agent.read(&pane.tty).string("text");
    agent.call("terminal_read", json!({"tty": 7})).fails("invalid_arguments", "tty");
    let reads = entries(&world, &["--tool", "terminal_read"]);
    assert_eq!(
        (&reads[0]["read"]["bytes"], &reads[0]["cwd"]),
        (&json!(text.len()), &json!(world.home))
    );
    assert_eq!(
        (&reads[1]["arguments"], &reads[1]["outcome"]),
        (&json!({"tty": 7}), &json!("error"))
    );
    assert!(
        reads.iter().all(|entry| entry["connection"].is_string() && entry["duration_ms"].is_u64())
    );

    let filtered = agent
        .call("audit_log_tail", json!({"text": "SEQ 4242", "outcome": "success", "since": "1h"}));
    assert_eq!(
        filtered.list("entries").iter().map(|it| &it["evidence"]).collect::<Vec<_>>(),
        [&ran["evidence"]]
    );
    agent.call("audit_log_tail", json!({"since": "soon"})).fails("invalid_arguments", "since");
}

#[test]
fn with_evidence_off_what_a_command_printed_reaches_no_file() {
    let world = World::new("sharing = 'all'\naudit.evidence = false\naudit.pictures = false");
    world.write("notes.txt", "a private thought");
    let (pane, agent) = (world.pane(), world.agent());
    let ran = agent.execute(&pane.tty, "cat notes.txt");
    assert_eq!(ran["evidence"], Value::Null);
    agent.run("cat notes.txt").printed("a private thought", "", 0);
    agent.wait(&ran.is("done")).ran("a private thought", 0);
    assert_eq!(world.files_holding(&["private thought"]), [""; 0]);
}

#[test]
fn another_host_learns_nothing_of_an_unshared_terminals_past() {
    let world = World::new("sharing = 'all'");
    let (pane, agent, other) = (world.pane(), world.agent(), world.other_host());
    let id = agent.execute(&pane.tty, "echo earlier").is("done");
    assert_eq!(other.history("command", "echo earlier").len(), 2);
    agent.execute(&pane.tty, "touch later").pending();
    let listed = |agent: &Agent| agent.call("pending_list", json!({})).list("pending").len();
    assert_eq!(listed(&other), 1);
    world.cli_ok(&["unshare", &pane.tty]);
    assert_eq!([listed(&agent), listed(&other)], [1, 0]);
    other.wait(&id).fails("not_shared", &pane.tty);
    assert!(!other.call("audit_log_tail", json!({"count": 1000})).text.contains("earlier"));
    assert_eq!(agent.history("command", "echo earlier").len(), 2);
}

#[test]
fn an_unattended_host_learns_nothing_of_terminals_and_has_no_say_in_them() {
    let world = World::new("sharing = 'all'\ntrust_host_settings = true");
    let (pane, agent, unattended) = (world.pane(), world.other_host(), world.free_agent(&[]));
    agent.execute(&pane.tty, "echo private").ran("private", 0);
    let id = agent.execute(&pane.tty, "touch private").pending();
    for tool in ["pending_deny", "pending_approve"] {
        unattended.call(tool, json!({"id": id})).fails("not_permitted", "another host");
    }
    for tool in ["pending_list", "audit_log_tail"] {
        assert!(!unattended.call(tool, json!({})).ok().text.contains("private"), "{tool}");
    }
    world.pending(1);
}

#[test]
fn calls_that_the_shim_turns_down_are_logged() {
    let world = World::new("");
    let agent = Agent::start(world.shim_with(&[]).args(["--toolsets", "process"]));
    let sized = |megabytes: usize| json!({"command": "cat", "stdin": "x".repeat(megabytes << 20)});
    for (tool, arguments, code, logged) in [
        ("nope", json!({"a": 1}), "unknown_tool", json!({"a": 1})),
        ("terminal_list", json!({}), "unknown_tool", json!({})),
        ("run_command", json!("ls"), "invalid_arguments", json!("ls")),
        (
            "run_command",
            sized(2),
            "too_large",
            json!({"command": "cat", "stdin": "[2097154 bytes]"}),
        ),
        ("run_command", sized(9), "too_large", Value::Null),
    ] {
        let answer = agent.request("tools/call", json!({"name": tool, "arguments": arguments}));
        assert!(answer["error"].is_object() || answer["result"]["isError"] == true, "{answer}");
        let entry = entries(&world, &["-n1"]).remove(0);
        assert_eq!([&entry["tool"], &entry["error_code"]], [tool, code]);
        assert_eq!(entry["arguments"], logged);
    }
}

#[test]
fn a_hand_edit_of_the_policy_is_logged_as_the_rules_that_came_and_went() {
    let world = World::new("");
    world.save("safety.json", r#"{"denylist": ["^make", "^just"]}"#);
    world.agent().call("safety_list", json!({})).ok();
    world.cli_ok(&["stop"]);
    world.save("safety.json", r#"{"denylist": ["^just"], "allowlist": ["^touch"]}"#);
    world.agent().call("safety_list", json!({})).ok();
    let details = entries(&world, &["--tool", "policy_changed"]).remove(0)["details"].take();
    assert_eq!(details["added"], json!(["safe: ^touch"]));
    assert_eq!(details["removed"], json!(["requires_approval: ^make"]));
}

#[test]
fn a_background_processs_output_is_kept_as_evidence() {
    let world = World::trusting();
    let agent = world.free_agent(&[]);
    let command = "seq 41 42; seq 43 44 >&2; (until [ -e go ]; do sleep 0.1; done; seq 45 46) &";
    let id = agent.background(command).started();
    let evidence = |tool| {
        let entry = eventually(tool, || entries(&world, &["--tool", tool, "--text", &id]).pop());
        assert_eq!(entry["process_id"], id);
        fs::read_to_string(entry["evidence"].as_str().unwrap()).unwrap()
    };
    assert_has(evidence("start_background_process"), &id);
    assert_has(evidence("process_exit"), "  41\n  42\n\n## Standard error\n  43\n  44\n");
    world.write("go", "");
    assert_has(evidence("process_end"), "  42\n  45\n  46\n");
    assert_eq!(agent.output(&id)["stdout"], "41\n42\n45\n46\n");
}
