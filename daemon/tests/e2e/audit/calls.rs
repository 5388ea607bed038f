//! What real calls leave in the trail, and what they must not.

use super::*;

/// Field report 32.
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
    world.cli_ok(&["unshare", &pane.tty]);
    other.wait(&id).fails("not_shared", &pane.tty);
    assert!(!other.call("audit_log_tail", json!({"count": 1000})).text.contains("earlier"));
    assert_eq!(agent.history("command", "echo earlier").len(), 2);
}
