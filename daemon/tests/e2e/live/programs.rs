//! Driving the programs that a command starts.

use super::*;

everywhere! {
    a_pager_is_named_and_quit_unasked
    a_python_repl_is_driven_a_line_at_a_time
    a_dev_server_is_awaited_and_interrupted
    a_conflicted_rebase_is_finished_through_vim
    the_shells_own_question_can_be_answered
}

fn a_pager_is_named_and_quit_unasked(live: &Live, _: Option<Pane>) {
    let paged = live.run("seq 500 | less");
    let id = paged.is("waiting_for_input");
    assert_eq!(paged["state"], "full_screen");
    live.run("pwd").fails("busy", "a pager is waiting");
    assert!(live.agent.read(&live.tty).string("text").starts_with("1\n2\n"));
    assert_eq!(live.keys("q", &[]).ok()["state"], "prompt");
    assert_eq!(live.agent.wait(&id)["exit_code"], 0);
}

fn a_python_repl_is_driven_a_line_at_a_time(live: &Live, _: Option<Pane>) {
    let repl = live.run("python3 -q").is("waiting_for_input");
    assert_eq!(live.state(), "waiting_for_input");
    let id = live.keys("print('sudo', 2+2)", &["Enter"]).pending();
    let shown = live.world.approve_with(&id, "--for open");
    assert_has(&shown, "Type into python");
    assert_has(&shown, "input: print('sudo', 2+2)");
    assert_eq!(live.agent.wait(&id)["output"], ">>> print('sudo', 2+2)\nsudo 4\n>>>");

    assert_has(live.keys("def f():\n    return 6 * 7\n\nf()\n", &[]).string("output"), "42\n>>>");
    let left = live.keys("import time; time.sleep(1); exit()\ntouch fell\n", &[]);
    assert_has(left.string("note"), "Only 1 of 2 lines");
    assert_eq!(live.agent.wait(&repl)["exit_code"], 0);
    assert!(!live.world.home.join("fell").exists());
    assert_eq!(live.world.cli_ok(&["grants", "--json"]).trim(), "[]");
}

fn a_dev_server_is_awaited_and_interrupted(live: &Live, _: Option<Pane>) {
    live.world.save("safety.json", r#"{"allowlist": ["^python3 -um"]}"#);
    let id = live.agent.start_command(&live.tty, "python3 -um http.server 0 --bind 127.0.0.1");
    let ready = live.agent.wait_for(&live.tty, r"port \d+");
    assert_eq!(ready["matched"], true);
    let port = ready
        .string("match")
        .split("port ")
        .nth(1)
        .unwrap()
        .split(' ')
        .next()
        .unwrap()
        .parse::<u16>()
        .unwrap();
    std::net::TcpStream::connect(("127.0.0.1", port)).unwrap();
    assert_eq!(live.agent.wait_for(&live.tty, "^Serving")["matched"], true);
    let again = json!({"tty": live.tty, "pattern": "Serving", "cursor": ready["cursor"], "timeout_seconds": 0});
    assert_eq!(live.agent.call("terminal_wait_for", again)["reason"], "timed_out");

    live.world.other_host().keys(&live.tty, "", &["C-c"]).pending();
    let never =
        live.agent.begin("terminal_wait_for", json!({"tty": live.tty, "pattern": "http.server 0"}));
    assert_has(live.keys("", &["C-c"]).string("output"), "Keyboard interrupt");
    assert_eq!(live.agent.finish(never)["reason"], "command_ended");
    assert_eq!(live.agent.wait(&id)["exit_code"], 0);
}

fn a_conflicted_rebase_is_finished_through_vim(live: &Live, _: Option<Pane>) {
    let commit = |text: &str| format!("echo {text} > f; git add f; git commit -qm {text}");
    let history = format!(
        "git init -qb main .; git config core.editor vim; {}; git branch topic; {}; git checkout -q topic; {}",
        commit("a"),
        commit("b"),
        commit("c")
    );
    assert!(live.world.command("sh").args(["-c", &history]).status().unwrap().success());
    let rebase = live.run("git rebase main");
    assert_has(&rebase.text, "CONFLICT");
    assert_eq!(rebase["exit_code"], 1);
    let editing = live.run("echo both > f; git add f; git rebase --continue");
    let id = editing.is("waiting_for_input");
    assert_eq!(editing["state"], "full_screen");
    assert_has(live.allowed_keys("Imerged ", &["Escape"]).string("output"), "merged c");
    live.allowed_keys(":wq", &["Enter"]).is("done");
    assert_eq!(live.agent.wait(&id)["exit_code"], 0);
    live.run("git --no-pager log --format=%s").ran("merged c\nb\na", 0);
}

fn the_shells_own_question_can_be_answered(live: &Live, _: Option<Pane>) {
    let id = live.run(match live.shell {
        "bash" => "read -e -p 'name: ' name",
        "zsh" => "vared -c -p 'name: ' name",
        _ => "read -P 'name: ' name",
    });
    assert_eq!(id["state"], "waiting_for_input");
    live.allowed_keys("ann", &["Enter"]).is("done");
    assert_eq!(live.agent.wait(&id.is("waiting_for_input"))["exit_code"], 0);
    live.run("printf %s $name").ran("ann", 0);
}

#[test]
fn a_password_prompt_is_seen_behind_a_relay_and_a_relay_gets_no_grant() {
    let world = World::with_shell("bash");
    let (pane, agent) = (world.pane(), world.agent());
    world.write("ask", "read -p 'Name: ' name; read -sp 'Password: ' secret");
    let relay = if cfg!(target_os = "macos") {
        "script -q /dev/null bash ask"
    } else {
        "script -qc 'bash ask' /dev/null"
    };
    pane.runs(relay, "script");
    pane.sees("Name:");
    agent.keys(&pane.tty, "rm -rf ~/scratch\n", &[]).fails("forbidden", "Recursive");
    let id = agent.keys(&pane.tty, "me\nguess\n", &[]).pending();
    assert_eq!(world.pending(1)[0]["offers"], Value::Null);
    world.approve(&id);
    assert_has(agent.wait(&id).string("note"), "Only 1 of 2 lines");
    assert_eq!(agent.listed(&pane.tty)["state"], "password");
    agent.keys(&pane.tty, "guess\n", &[]).fails("password_prompt", "password");
}

#[test]
fn a_program_that_hosts_a_shell_gets_no_grant() {
    let world = World::with_shell("bash");
    let (pane, agent) = (world.pane(), world.agent());
    pane.runs(r#"python3 -c 'import pty; pty.spawn(["env", "PS1=inner> ", "sh"])'"#, "python3");
    pane.sees("\ninner>");
    agent.keys(&pane.tty, "rm -rf ~/scratch\n", &[]).fails("forbidden", "Recursive");
    agent.keys(&pane.tty, "true\n", &[]).pending();
    assert_eq!(world.pending(1)[0]["offers"], Value::Null);
}
