//! Real work in a live terminal. Each case runs in bash, zsh and fish, on tmux and built in.
//! Numbers are those of the field reports that the cases answer.

use crate::support::*;

struct Live<'a> {
    world: &'a World,
    agent: Agent<'a>,
    tty: String,
    shell: &'static str,
}

impl Live<'_> {
    /// Approves it if it asks.
    #[track_caller]
    fn run(&self, command: &str) -> Reply {
        let reply = self.agent.execute(&self.tty, command);
        if reply["status"] == "pending" { self.world.allowed(&self.agent, reply) } else { reply }
    }

    #[track_caller]
    fn keys(&self, text: &str, keys: &[&str]) -> Reply {
        self.agent.keys(&self.tty, text, keys)
    }

    #[track_caller]
    fn allowed_keys(&self, text: &str, keys: &[&str]) -> Reply {
        self.world.allowed(&self.agent, self.keys(text, keys))
    }

    fn state(&self) -> Value {
        self.agent.listed(&self.tty)["state"].clone()
    }

    /// On tmux the person has the pane. A built-in terminal they reach with `termgate attach`.
    fn person<'a>(&'a self, pane: Option<Pane<'a>>) -> Pane<'a> {
        pane.unwrap_or_else(|| {
            let attached = self.world.person_runs(&format!("termgate attach {}", self.tty));
            until("it is attached", || attached.screen().matches("ready>").count() > 1);
            attached
        })
    }
}

fn each_place(case: fn(&Live, Option<Pane>), shell: &'static str, on_tmux: bool) {
    let world = World::with_shell(shell);
    let (agent, pane) = (world.agent(), on_tmux.then(|| world.pane()));
    let tty = pane.as_ref().map_or_else(|| agent.new_tab("builtin"), |pane| pane.tty.clone());
    case(&Live { world: &world, agent, tty, shell }, pane);
}

/// 12.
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

/// 19 and 20.
fn the_person_comes_first(live: &Live, pane: Option<Pane>) {
    let person = live.person(pane);
    live.run("true").ran("", 0);
    person.types("touch ");
    until("it shows as typing", || live.state() == "typing");
    live.run("ls").fails("busy", "has typed");
    live.keys("ls", &["Enter"]).fails("busy", "has typed");
    live.keys("", &["C-c"]).fails("busy", "has typed");
    person.types("mine\r");
    until("their command has run whole", || live.world.home.join("mine").exists());

    // What an agent left is the person's once they have touched it.
    until("it is idle", || live.state() == "prompt");
    live.keys("echo left", &[]).is("done");
    person.types("over");
    person.sees("leftover");
    live.keys("", &["Enter"]).fails("busy", "has typed");
    person.types("\x15");

    until("the line is empty", || live.state() == "prompt");
    let id = live.agent.execute(&live.tty, "touch file").pending();
    person.types("cd /usr\r");
    until("it has moved", || live.agent.listed(&live.tty)["cwd"] == "/usr");
    live.world.approve(&id);
    live.agent.wait(&id).fails("target_changed", "folder");
}

/// 22.
fn a_pager_is_named_and_quit_unasked(live: &Live, _: Option<Pane>) {
    let paged = live.run("seq 500 | less");
    let id = paged.is("waiting_for_input");
    assert_eq!(paged["state"], "full_screen");
    live.run("pwd").fails("busy", "a pager is waiting");
    assert!(live.agent.read(&live.tty).string("text").starts_with("1\n2\n"));
    assert_eq!(live.keys("q", &[]).ok()["state"], "prompt");
    assert_eq!(live.agent.wait(&id)["exit_code"], 0);
}

/// 23, 24, 26, 27 and 28.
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

/// 25.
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

/// 25.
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

/// 29.
fn a_password_is_the_persons_to_type(live: &Live, pane: Option<Pane>) {
    let person = live.person(pane);
    let asked = live.run("read -s token");
    let id = asked.is("waiting_for_input");
    assert_eq!(asked["state"], "password");
    live.keys("guessed", &["Enter"]).fails("password_prompt", "only the person");
    person.types("hunter2\r");
    assert_eq!(live.agent.wait(&id)["exit_code"], 0);
    live.run("printf %s $token | wc -c").ran("7", 0);
    assert_eq!(live.world.files_holding(&["hunter2", "guessed"]), [""; 0]);
}

/// 31.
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

macro_rules! everywhere {
    ($($case:ident)*) => {$(
        mod $case {
            everywhere!($case: bash_on_tmux bash true, zsh_on_tmux zsh true, fish_on_tmux fish true,
                bash_built_in bash false, zsh_built_in zsh false, fish_built_in fish false);
        }
    )*};
    ($case:ident: $($name:ident $shell:ident $on_tmux:literal),*) => {$(
        #[test]
        fn $name() {
            super::each_place(super::$case, stringify!($shell), $on_tmux);
        }
    )*};
}

everywhere! {
    keys_at_a_prompt_are_judged_with_what_is_there
    the_person_comes_first
    a_pager_is_named_and_quit_unasked
    commands_arrive_whole_and_leave_no_marks
    a_python_repl_is_driven_a_line_at_a_time
    a_dev_server_is_awaited_and_interrupted
    a_password_is_the_persons_to_type
    long_output_is_paged_and_progress_collapsed
    a_conflicted_rebase_is_finished_through_vim
    the_shells_own_question_can_be_answered
    twenty_calls_at_once_get_their_own_results
}

/// 21.
#[test]
fn copy_mode_takes_no_input() {
    for shell in ["bash", "zsh", "fish"] {
        let world = World::with_shell(shell);
        let (pane, agent) = (world.pane(), world.agent());
        pane.on("copy-mode", &[]);
        assert_eq!(agent.listed(&pane.tty)["state"], "copy_mode");
        agent.execute(&pane.tty, "pwd").fails("busy", "copy mode");
        agent.keys(&pane.tty, "pwd\n", &[]).fails("busy", "copy mode");
    }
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

#[test]
fn a_wait_ignores_the_persons_earlier_run() {
    let world = World::with_shell("bash");
    let (pane, agent) = (world.pane(), world.agent());
    world.write("serve", "#!/bin/sh\ntest -e ran || echo Listening; touch ran; read stop");
    pane.types("chmod +x serve; ./serve\r");
    pane.sees("Listening");
    pane.types("\r");
    pane.sees("Listening\n\nready>");
    pane.types("./serve\r");
    until("it is running", || agent.listed(&pane.tty)["state"] == "waiting_for_input");
    let wait = json!({"tty": pane.tty, "pattern": "Listening", "timeout_seconds": 0});
    assert_eq!(agent.call("terminal_wait_for", wait)["reason"], "timed_out");
}

#[test]
fn attach_shows_what_agents_do_and_only_a_person_can_use_it() {
    let world = World::new("");
    let agent = world.agent();
    let tty = agent.new_tab("builtin");
    agent.execute(&tty, "echo before").ok();
    assert_has(world.cli_error(&["attach", &tty]), "terminal");
    agent.execute(&tty, &format!("termgate attach {tty}")).fails("forbidden", "own controls");
    let person = world.person_runs(&format!("termgate attach {tty}"));
    person.sees("echo before\nbefore");
    agent.execute(&tty, "echo during").ran("during", 0);
    person.types("stty size\r");
    person.sees("during\nready> stty size\n40 100");
    person.types("\x1d");
    assert_has(person.sees("exit=0"), "still running");
    agent.execute(&tty, "echo after").ran("after", 0);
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
    let status = std::fs::read_to_string(format!("/proc/{}/status", world.daemon_pid())).unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    assert!(peak.trim_end_matches("kB").trim().parse::<u32>().unwrap() < 100_000, "{peak}");
    println!("peak: {peak}");
}
