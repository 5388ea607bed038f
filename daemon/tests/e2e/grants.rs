//! Grants, given and revoked at the command line. Numbers are those of field reports.

use crate::support::*;

/// A pane in a project, where `cargo` only says what it was given.
fn project(world: &World) -> Pane<'_> {
    world.write("project/README.md", "");
    let pane = world.pane();
    pane.types("cd project; git init -q .; cargo() { echo \"$@\"; }; echo set $((1+1))\n");
    pane.sees("set 2\nready>");
    pane
}

fn grant(world: &World, agent: &Agent, tty: &str, command: &str, options: &str) -> String {
    let id = agent.execute(tty, command).pending();
    let shown = world.approve_with(&id, options);
    agent.wait(&id).is("done");
    shown
}

fn grants(world: &World) -> Vec<Value> {
    serde_json::from_str(&world.cli_ok(&["grants", "--json"])).unwrap()
}

/// 8, 9 and 15.
#[test]
fn a_grant_is_narrow_and_bound_to_one_host_and_one_terminal() {
    let world = World::new("sharing = 'all'");
    let (pane, other, agent) = (project(&world), project(&world), world.agent());
    let alike = agent.execute(&pane.tty, "cargo test alike").pending();
    let shown = grant(&world, &agent, &pane.tty, "cargo test parser", "--for 10m");
    assert_has(&shown, "This also allows, for 10 minutes:\nAllow `cargo test …`");
    agent.wait(&alike).ran("test alike", 0);
    let granted = agent.execute(&pane.tty, "ls && cargo test audit");
    granted.ran("README.md\ntest audit", 0);
    assert_has(&granted.text, "allowed by a grant");
    assert_eq!(
        agent.history("command", "ls && cargo test audit"),
        ["started by grant", "success by grant"]
    );

    agent.execute(&pane.tty, "cargo publish").pending();
    agent.execute(&pane.tty, "cargo test > log").pending();
    agent.execute(&pane.tty, "cargo test; rm -rf scratch").fails("forbidden", "Recursive");
    agent.execute(&other.tty, "cargo test audit").pending();
    world.other_host().execute(&pane.tty, "cargo test audit").pending();

    assert_has(grant(&world, &agent, &pane.tty, "git add README.md", "--for 1h"), "`git add …`");
    agent.execute(&pane.tty, "git restore .").pending();
    for command in ["git", "bash", "python3 -c 1"] {
        let id = agent.execute(&pane.tty, command).pending();
        let refused = world.person_runs(&format!("termgate approve {id} --always")).sees("exit=1");
        assert!(!refused.contains("[y/N]"), "{refused}");
    }
}

/// 15.
#[test]
fn a_grant_ends_with_its_time_its_share_or_its_host() {
    let world = World::new("sharing = 'all'");
    let (pane, agent) = (project(&world), world.agent());
    grant(&world, &agent, &pane.tty, "cargo test", "--for 1s");
    until("its time is up", || grants(&world).is_empty());
    grant(&world, &agent, &pane.tty, "cargo test", "--for open");
    world.cli_ok(&["unshare", &pane.tty]);
    assert!(grants(&world).is_empty());

    let other = world.other_host();
    grant(&world, &other, &pane.tty, "cargo test", "--for open");
    assert_eq!(grants(&world)[0]["until"], "until the terminal closes");
    other.leave();
    until("its host has gone", || grants(&world).is_empty());
}

/// 16.
#[test]
fn grants_survive_a_crash_and_are_listed_revoked_and_logged() {
    let world = World::new("sharing = 'all'");
    let (pane, other, agent) = (project(&world), project(&world), world.agent());
    grant(&world, &agent, &pane.tty, "cargo test", "--for 10m");
    grant(&world, &agent, &pane.tty, "cargo build", "--always");
    world.crash();
    let listing = world.cli_ok(&["grants"]);
    for part in ["cargo test …", "ends in 10 min", "cargo build …", "(always)"] {
        assert_has(&listing, part);
    }
    agent.execute(&pane.tty, "cargo test a").ran("test a", 0);
    world.other_host().execute(&other.tty, "cargo build").ran("build", 0);

    let id = grants(&world)[0]["id"].as_str().unwrap().to_owned();
    world.cli_ok(&["revoke", &id]);
    assert_has(world.cli_error(&["revoke", &id]), "no grant");
    assert_eq!(grants(&world).len(), 1);
    agent.execute(&pane.tty, "cargo test a").pending();
    assert_eq!(agent.history("tool", "grant"), ["success by cli"; 2]);
    assert_eq!(
        agent.history("grant", &id),
        ["success by cli", "started by grant", "success by grant", "success by cli"]
    );
}

#[test]
fn editing_is_held_to_its_folder_and_the_prompt_warns_when_running_meets_it() {
    let world = World::new("sharing = 'all'");
    let (pane, agent) = (project(&world), world.agent());
    std::os::unix::fs::symlink(&world.home, world.home.join("project/out")).unwrap();
    assert!(!grant(&world, &agent, &pane.tty, "touch a", "--for 10m").contains("running anything"));
    agent.execute(&pane.tty, "mkdir src && echo 'echo hi' > src/b.sh && mv a c && rm c").ran("", 0);
    for command in ["touch .git/x", "touch out/x", "touch ../x"] {
        agent.execute(&pane.tty, command).pending();
    }
    assert_has(grant(&world, &agent, &pane.tty, "cargo test", "--for 10m"), "amounts to running");
    grant(&world, &agent, &pane.tty, "sh src/b.sh", "--for 10m --scope 2");
    agent.execute(&pane.tty, "cp src/b.sh c.sh && sh c.sh").ran("hi", 0);
}

#[test]
fn a_headless_grant_is_bound_to_its_folder() {
    let world = World::new("");
    ["a", "b"]
        .iter()
        .for_each(|folder| world.write(&format!("{folder}/Makefile"), "test:\n\t@echo ok\n"));
    let agent = world.agent();
    let make = |cwd| agent.call("run_command", json!({"command": "make test", "cwd": cwd}));
    let id = make("~/a").pending();
    world.approve_with(&id, "--for 10m");
    agent.wait(&id).printed("ok\n", "", 0);
    make("~/a").printed("ok\n", "", 0);
    make("~/b").pending();
}

/// 17.
#[test]
fn the_persons_own_rule_beats_a_grant_and_the_log_names_it() {
    let world = World::new("sharing = 'all'");
    let (pane, agent) = (project(&world), world.agent());
    grant(&world, &agent, &pane.tty, "cargo test", "--always");
    world.save("safety.json", r#"{"denylist": ["^cargo"], "allowlist": ["^cargo test"]}"#);
    agent.execute(&pane.tty, "cargo test").pending();
    let entries =
        agent.call("audit_log_tail", json!({"outcome": "pending", "count": 1})).list("entries");
    assert_eq!(entries[0]["rule"], json!({"name": "^cargo", "origin": "safety.json"}));
    assert_eq!(agent.history("tool", "policy_changed"), ["success"]);
}

#[test]
fn review_answers_each_request_with_a_key() {
    let world = World::new("sharing = 'all'");
    let (pane, agent) = (project(&world), world.agent());
    world.daemon_pid();
    let person = world.person_runs("termgate review");
    person.sees("Waiting for requests");
    let ask = |command: &str, questions: usize| {
        let id = agent.execute(&pane.tty, command).pending();
        until("it asks", || person.screen().matches("[q] quit").count() == questions);
        id
    };
    let id = ask("ls && cargo check", 1);
    assert_has(person.screen(), "$ ls && cargo check\n        ^^^^^^^^^^^\n");
    // Neither a stray Return nor a paste answers.
    person.types("\r");
    person.types("yyy");
    world.cli_ok(&["deny", &id]);
    person.sees("answered elsewhere");

    // A yes that was meant for the request before does not reach this one.
    let id = agent.execute(&pane.tty, "cargo doc").pending();
    person.sees("Press Space to go on");
    person.types("y");
    assert!(!person.screen().contains("cargo doc"));
    let questions = || person.screen().matches("[q] quit").count();
    until("Space goes on", || {
        person.types(" ");
        person.screen().contains("$ cargo doc")
    });
    until("it asks", || questions() == 2);
    person.types("s");
    person.sees("Press Space for the 1 skipped");
    person.types(" ");
    until("it asks again", || questions() == 3);
    person.types("r");
    person.sees("Reason:");
    person.types("not now\r");
    agent.wait(&id).fails("denied", "not now");
    let id = ask("cargo test", 4);
    person.types("1");
    person.sees("[h] for an hour");
    person.types("h");
    agent.wait(&id).ran("test", 0);
    assert_has(world.cli_ok(&["grants"]), "ends in 60 min");
    let id = ask("cargo build", 5);
    person.types("y");
    agent.wait(&id).ran("build", 0);
    until("it waits again", || person.screen().trim_end().ends_with("Press q to quit."));
    person.types("q");
    person.sees("exit=0");
}

#[test]
fn a_long_request_is_paged_and_cannot_be_allowed_before_its_end() {
    let world = World::new("sharing = 'all'");
    let (pane, agent) = (project(&world), world.agent());
    let command = format!("touch first{}{}echo last", "\n".repeat(40), "true\n".repeat(40));
    for (verb, question, yes) in [("review", "[y] allow", "y"), ("approve", "[y/N]", "y\n")] {
        let id = agent.execute(&pane.tty, &command).pending();
        let argument = if verb == "approve" { &*id } else { "" };
        let person = world.person_runs(&format!("termgate {verb} {argument}"));
        person.sees("[space] read on");
        let shown = person.on("capture-pane", &["-p"]);
        for part in ["(81 lines)", "$ touch first", "⋮ 39 blank lines"] {
            assert_has(&shown, part);
        }
        assert!(!shown.contains(question), "{shown}");
        person.types("y");
        until("the end is shown", || {
            person.types(" ");
            person.screen().contains("$ echo last")
        });
        person.sees(question);
        world.pending(1);
        person.types(yes);
        agent.wait(&id).is("done");
        person.types("q");
    }
}

#[test]
fn the_warning_counts_a_hosts_grants_in_other_places() {
    let world = World::new("sharing = 'all'");
    let (pane, other, agent) = (project(&world), project(&world), world.agent());
    grant(&world, &agent, &pane.tty, "touch a", "--for 10m");
    let warns = |agent: &Agent| {
        let id = agent.execute(&other.tty, "X=1 cargo test").pending();
        let shown = world.approve(&id);
        agent.wait(&id).is("done");
        assert_has(&shown, "would still ask, for `X=1`");
        shown.matches("⚠ Editing").count()
    };
    // The offer to edit and run warns in any case.
    assert_eq!((warns(&agent), warns(&world.other_host())), (2, 1));
}

#[test]
fn no_grant_is_offered_to_a_host_that_has_exited() {
    let world = World::new("sharing = 'all'");
    let (pane, host) = (project(&world), world.other_host());
    host.execute(&pane.tty, "cargo test").pending();
    assert!(world.pending(1)[0]["offers"].is_array());
    host.leave();
    until("the offers have gone", || world.pending(1)[0]["offers"].is_null());
}

#[test]
fn a_denial_does_not_pass_to_the_next_terminal_at_its_tty() {
    let world = World::new("sharing = 'all'");
    let (pane, agent) = (world.pane(), world.agent());
    // Any process on the machine can take a tty that has just been freed.
    until("a new terminal has the old one's tty", || {
        let tty = || pane.on("display-message", &["-p", "#{pane_tty}"]);
        let old = tty();
        let denied = agent.execute(&old, "touch a").pending();
        world.cli_ok(&["deny", &denied]);
        pane.on("respawn-pane", &["-k"]);
        pane.sees("ready>");
        let is_reused = tty() == old;
        assert!(!is_reused || agent.execute(&old, "touch a").pending() != denied);
        is_reused
    });
}

/// 13.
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
