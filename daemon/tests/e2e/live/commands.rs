//! Commands at the prompt, and their output.

use super::*;

everywhere! {
    commands_arrive_whole_and_leave_no_marks
    keys_at_a_prompt_are_judged_with_what_is_there
    long_output_is_paged_and_progress_collapsed
    twenty_calls_at_once_get_their_own_results
}

fn commands_arrive_whole_and_leave_no_marks(live: &Live, _: Option<Pane>) {
    let slow = live.run("sleep 1; false");
    slow.ran("", 1);
    assert!(slow["duration_ms"].as_u64().unwrap() >= 1000);
    live.run("pwd # where am I").ran(live.world.home.to_str().unwrap(), 0);
    live.run("echo \"naïve 日本 \\\\ it's\"").ran("naïve 日本 \\ it's", 0);
    let history =
        live.run(if live.shell == "zsh" { "fc -l 1" } else { "history | cat" }).string("output");
    let screen = live.agent.read(&live.tty).string("text");
    // zsh cannot forget the one line that loads the hook into a shell that was already open.
    let allowed = usize::from(live.shell == "zsh" && screen.contains("{ . /"));
    assert_eq!(
        history.matches("termgate").count() + history.matches("__t").count(),
        allowed,
        "{history}"
    );
    assert!(screen.contains("ready> pwd # where am I\n") && !screen.contains("__t"), "{screen}");
    live.run("false").ran("", 1);
    live.run(if live.shell == "fish" { "echo $status" } else { "echo $? # by file" }).ran("1", 0);
    assert_eq!(live.run("sleep 1 &")["exit_code"], 0);

    let text = format!("{}\n\tindented !$ '\n{}", "x".repeat(2048), "line 日本\n".repeat(5000));
    let command = match live.shell {
        "fish" => format!("printf %s '{}' > file", text.replace('\'', "\\'")),
        _ => format!("cat > file <<'END'\n{text}END"),
    };
    assert_eq!(live.run(&command)["exit_code"], 0);
    assert!(live.world.file("file") == text);
}

fn keys_at_a_prompt_are_judged_with_what_is_there(live: &Live, _: Option<Pane>) {
    live.world
        .save("safety.json", r#"{"patterns": [{"pattern": "^shred\\b", "level": "forbidden"}]}"#);
    assert_has(live.allowed_keys("shr", &[]).string("output"), "ready> shr");
    live.keys("ed nothing", &[]).fails("forbidden", "shred nothing");
    live.keys("ed nothing", &["Enter"]).fails("forbidden", "shred nothing");
    live.keys("", &["C-c"]).is("done");
    live.keys("echo a", &[]).is("done");
    let id = live.keys(" > file\n", &[]).pending();
    assert_has(live.world.approve(&id), "$ echo a > file");
    live.agent.wait(&id).ran("", 0);

    // Keys that the shell interprets ask, and still cannot enter what is forbidden.
    live.world.write("shred-me", "");
    assert_has(live.allowed_keys("ls shred-", &["Tab"]).string("output"), "ls shred-me");
    live.keys("", &["Enter"]).ran("shred-me", 0);
    live.allowed_keys("hred nothing", &["C-a", "s", "Enter"]).fails("forbidden", "shred nothing");
    live.run("cat file").ran("a", 0);
}

fn long_output_is_paged_and_progress_collapsed(live: &Live, _: Option<Pane>) {
    live.world.write("bar", r"for i in $(seq 2000); do printf '\r%s/2000' $i; done");
    live.run("sh bar").ran("2000/2000", 0);
    let long = live.run("seq 200000");
    let (head, _) = long["output"].as_str().unwrap().split_once("\n[… ").unwrap();
    let (mut whole, mut cursor) = (head.to_owned(), long["cursor"].clone());
    assert_has(&long.text, cursor.as_str().unwrap());
    loop {
        let page = live.agent.call(
            "terminal_read",
            json!({"tty": live.tty, "cursor": cursor, "max_bytes": 500_000}),
        );
        whole += &format!("\n{}", page.string("text"));
        cursor = page["cursor"].clone();
        if page["truncated"] == false {
            break;
        }
    }
    assert!(whole.lines().map(|line| line.parse::<u32>().unwrap()).eq(1..=200_000));
}

fn twenty_calls_at_once_get_their_own_results(live: &Live, _: Option<Pane>) {
    let begin = |n| {
        live.agent
            .begin("terminal_execute", json!({"tty": live.tty, "command": format!("echo {n}")}))
    };
    let calls: Vec<_> = (0..20).map(begin).collect();
    calls
        .into_iter()
        .enumerate()
        .for_each(|(n, call)| live.agent.finish(call).ran(&n.to_string(), 0));
    let screen = live.agent.read(&live.tty).string("text");
    assert!(screen.lines().filter_map(|line| line.parse::<u32>().ok()).eq(0..20), "{screen}");
}

#[test]
fn after_shell_init_nothing_of_termgates_shows() {
    for (shell, file, line) in [
        ("bash", ".bash_profile", "eval \"$(termgate shell-init bash)\""),
        ("zsh", ".zshrc", "eval \"$(termgate shell-init zsh)\""),
        ("fish", ".config/fish/config.fish", "termgate shell-init fish | source"),
    ] {
        let world = World::with_shell(shell);
        let program = env!("CARGO_BIN_EXE_termgate");
        world
            .write(file, &format!("{}\n{}\n", world.file(file), line.replace("termgate", program)));
        let (pane, agent) = (world.pane(), world.agent());
        agent.execute(&pane.tty, "echo one").ran("one", 0);
        until("the prompt is back", || pane.screen().ends_with("one\nready>"));
        assert_eq!(pane.screen().trim(), "ready> echo one\none\nready>", "{shell}");
    }
}

#[test]
fn the_hook_works_under_the_persons_shell_options() {
    let world = World::with_shell("bash");
    let (pane, agent) = (world.pane(), world.agent());
    agent.execute(&pane.tty, "true").ran("", 0);
    let person_runs = |line: &str| {
        pane.types(&format!("{line}; touch set\r"));
        until("it has run", || std::fs::remove_file(world.home.join("set")).is_ok());
    };
    person_runs("set -e");
    agent.execute(&pane.tty, "test -f none && echo found").ran("", 1);
    person_runs("set +e -x");
    agent.execute(&pane.tty, "echo traced").ran("+ echo traced\ntraced", 0);
    person_runs("set +x; exec 2>errors");
    agent.execute(&pane.tty, "echo shown").ran("shown", 0);
}

#[cfg(target_os = "linux")]
#[test]
fn fifty_megabytes_leave_the_daemon_small_and_answering() {
    let world = World::new("sharing = 'all'");
    world.save("safety.json", r#"{"allowlist": ["^sh flood$"]}"#);
    let line = "a line of output, such as a long build prints, over and over again. ".repeat(2);
    world.write("flood", &format!("yes '{line}' | head -c 50000000; echo; echo finished"));
    let (pane, agent) = (world.pane(), world.agent());
    let (builtin, quiet) = (agent.new_tab("builtin"), agent.new_tab("builtin"));
    let floods = [&pane.tty, &builtin].map(|tty| agent.start_command(tty, "sh flood"));
    for id in floods {
        let reply = loop {
            agent.execute(&quiet, "echo here").ran("here", 0);
            let reply = agent.call("pending_wait", json!({"id": id, "timeout_seconds": 2}));
            if reply["status"] != "running" {
                break reply;
            }
        };
        assert!(reply.string("output").ends_with("\nfinished") && reply["truncated"] == true);
    }
    let kilobytes = world.peak_kilobytes();
    println!("peak resident: {kilobytes} kB");
    assert!(kilobytes < 100_000, "{kilobytes} kB");
}
