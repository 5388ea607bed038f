//! What every back end must do, in every shell. A new case is a function and a line in `suite!`;
//! a new back end is a `Kind` and a line at the end.

mod rig;

use std::fs;

use termgate_proto::reply::Code;

use self::rig::{DEADLINE, Kind, Rig};
use super::{Idleness, State, order};
use crate::gate::Permit;

async fn lists_and_finds_a_terminal(rig: Rig) {
    let (terminals, faults) = rig.terminals.list().await;
    assert!(faults.is_empty() && terminals.iter().any(|terminal| terminal.id == rig.terminal.id));
    let look = rig.terminals.find(&rig.terminal.id.tty).await.unwrap().look().unwrap();
    assert_eq!((&*look.foreground.name, look.cwd.as_deref()), (rig.shell, rig.home.to_str()));
}

async fn each_command_gets_its_own_output_and_exit_code(rig: Rig) {
    rig.check("echo one", "one", 0).await;
    rig.check("false", "", 1).await;
    rig.check("echo one", "one", 0).await;
    rig.check("sh -c 'echo out; echo err >&2; exit 42'", "out\nerr", 42).await;
    rig.check("printf unfinished", "unfinished", 0).await;
    let long = "word ".repeat(60) + "end";
    rig.check(&format!("echo {long}"), &long, 0).await;
    assert_eq!(rig.run("no-such-program").await.exit_code, Some(127));
    let screen = rig.text().await;
    assert_eq!(screen.matches("private").count(), 1, "the hook loads once:\n{screen}");
    assert!(!screen.contains("7713") && !screen.contains("__termgate"), "{screen}");
}

async fn the_shell_keeps_its_state(rig: Rig) {
    fs::create_dir(rig.home.join("a b")).unwrap();
    assert_eq!(rig.run("cd 'a b'").await.cwd.as_deref(), rig.home.join("a b").to_str());
    rig.check("export KEPT=yes # by file", "", 0).await;
    rig.check("printenv KEPT", "yes", 0).await;
    // The person's own prompt still gets the real status.
    rig.check("sh -c 'exit 7'", "", 7).await;
    if rig.shell != "dash" {
        rig.sees("[7]").await;
    }
}

async fn text_arrives_byte_for_byte(rig: Rig) {
    let text = format!("tab\there !! $HOME `id` \"naïve\" 日本 \u{1b}[A\n{}", "x".repeat(5000));
    rig.check(&format!("printf %s '{text}' > file # comment"), "", 0).await;
    assert_eq!(fs::read_to_string(rig.home.join("file")).unwrap(), text);
    rig.check("echo 'it'\\''s'\necho two;", "it's\ntwo", 0).await;
}

async fn an_unfinished_command_leaves_nothing_stuck(rig: Rig) {
    for command in ["echo 'open", "true |", "if true; then"] {
        assert!(matches!(rig.run(command).await.exit_code, Some(1..)), "{command}");
    }
    rig.check("echo fine", "fine", 0).await;
}

async fn output_cannot_imitate_an_ending(rig: Rig) {
    let script = r"printf 'a\033]7713;begin\007b\033]7713;end;0\007c\nexit 0\n'; sleep 0.1; exit 3";
    fs::write(rig.home.join("imitate"), script).unwrap();
    rig.check("sh imitate", "abc\nexit 0", 3).await;
}

async fn long_output_keeps_its_end_and_says_it_was_cut(rig: Rig) {
    let ran = rig.run("seq 50000").await;
    assert!(
        ran.truncated && ran.output.ends_with("\n49999\n50000") && ran.output.len() < 33 * 1024
    );
    assert_eq!(ran.exit_code, Some(0));
    assert_eq!(rig.read(Some(300)).await.lines().count(), 300);
}

async fn half_typed_text_is_never_joined_or_run(rig: Rig) {
    // First with no hook, then with it.
    for (half, command) in [("touch first ", "echo 1"), ("touch second ", "echo 2")] {
        rig.person_types(half).await;
        rig.sees(half.trim()).await;
        match rig.start(command).await {
            Ok(run) => assert_eq!(rig.finish(&run).await.output, command[5..]),
            Err(failure) => {
                assert!(failure.message.contains("has typed"), "{failure}\n{}", rig.text().await)
            }
        }
        assert!(!rig.home.join(half[6..].trim()).exists());
        // From version 4, fish erases a cancelled line.
        assert!(rig.shell == "fish" || rig.text().await.contains(half.trim()));
    }
}

async fn a_running_command_is_busy_until_the_person_interrupts_it(rig: Rig) {
    let run = rig.start("sh -c 'echo started; exec sleep 100'").await.unwrap();
    rig.looks(|look| look.foreground.name == "sleep" && look.activity == State::Running).await;
    rig.sees("\nstarted").await;
    let wait = |patience| {
        rig.terminals.await_idle(Permit::for_test(order::AwaitIdle(rig.terminal.clone(), patience)))
    };
    assert_eq!(wait(std::time::Duration::ZERO).await, Idleness::TimedOut);
    rig.person_types("\x03").await;
    let ran = rig.finish(&run).await;
    assert_eq!((ran.output.lines().next(), ran.exit_code), (Some("started"), Some(130)));
    assert_eq!(wait(DEADLINE).await, Idleness::Idle);
}

async fn a_forced_line_goes_to_the_program_and_has_no_exit_code(rig: Rig) {
    let program = rig.start("tr a-z A-Z").await.unwrap();
    rig.looks(|look| look.foreground.name == "tr").await;
    rig.sees("A-Z").await;
    assert_eq!(rig.start("two\nlines").await.err().unwrap().code, Code::Unsupported);
    let ran = rig.run("shout").await;
    assert_eq!((&*ran.output, ran.exit_code), ("SHOUT", None));
    rig.person_types("\x04").await;
    assert_eq!(rig.finish(&program).await.exit_code, Some(0));
}

async fn a_password_prompt_is_recognised(rig: Rig) {
    let _run = rig.start("sh -c 'stty -echo; read secret'").await.unwrap();
    rig.becomes(State::Password).await;
}

async fn a_shell_that_exits_gives_no_exit_code(rig: Rig) {
    let ran = rig.run("exec true").await;
    assert_eq!((ran.exit_code, ran.note.as_deref()), (None, Some("The terminal closed")));
}

async fn a_nested_shell_can_be_driven(rig: Rig) {
    assert_eq!(rig.run("bash --norc").await.exit_code, None);
    rig.check("echo $0", "bash", 0).await;
}

async fn clearing_wipes_the_scrollback(rig: Rig) {
    rig.run("seq 1000 1100").await;
    rig.terminals.clear(Permit::for_test(order::Clear(rig.terminal.clone()))).await.unwrap();
    let screen = rig.text().await;
    assert!(!screen.contains("1000") && !screen.contains("1099"), "{screen}");
    rig.check("echo after", "after", 0).await;
}

async fn a_new_terminal_is_clean_and_closes_alone(mut rig: Rig) {
    let cwd = rig.home.join("#(touch ran) #{pid} $HOME; 日本");
    fs::create_dir(&cwd).unwrap();
    let open = order::Open { backend: Some(rig.terminal.kind()), cwd: cwd.clone() };
    let opened = rig.terminals.open(Permit::for_test(open)).await.unwrap();
    let first = std::mem::replace(&mut rig.terminal, opened);
    rig.check("pwd", cwd.to_str().unwrap(), 0).await;
    assert!(!rig.text().await.contains("private"));

    let _run = rig.start("sleep 100").await.unwrap();
    rig.looks(|look| look.foreground.name == "sleep").await;
    let sleep = rig.terminal.look().unwrap().foreground.id;
    rig.terminals.close(Permit::for_test(order::Close(rig.terminal.clone()))).await.unwrap();
    assert!(super::poll::until(DEADLINE, || (!sleep.is_alive()).then_some(())).await.is_some());
    assert_eq!(rig.terminal.look().unwrap_err().code, Code::TerminalNotFound);
    assert_eq!(rig.terminal.refreshed().await.err().unwrap().code, Code::TerminalNotFound);
    assert!(first.refreshed().await.is_ok());
}

macro_rules! suite {
    ($backend:ident, $kind:ident) => {
        mod $backend {
            suite!($kind: bash zsh fish dash);
        }
    };
    ($kind:ident: $($shell:ident)*) => {$(
        mod $shell {
            suite!(
                $kind $shell =>
                lists_and_finds_a_terminal
                each_command_gets_its_own_output_and_exit_code
                the_shell_keeps_its_state
                text_arrives_byte_for_byte
                an_unfinished_command_leaves_nothing_stuck
                output_cannot_imitate_an_ending
                long_output_keeps_its_end_and_says_it_was_cut
                half_typed_text_is_never_joined_or_run
                a_running_command_is_busy_until_the_person_interrupts_it
                a_forced_line_goes_to_the_program_and_has_no_exit_code
                a_password_prompt_is_recognised
                a_shell_that_exits_gives_no_exit_code
                a_nested_shell_can_be_driven
                clearing_wipes_the_scrollback
                a_new_terminal_is_clean_and_closes_alone
            );
        }
    )*};
    ($kind:ident $shell:ident => $($case:ident)*) => {$(
        #[tokio::test]
        async fn $case() {
            use crate::terminal::contract::{self, Kind, Rig};
            contract::$case(Rig::new(Kind::$kind, stringify!($shell)).await).await;
        }
    )*};
}

suite!(tmux, Tmux);
suite!(builtin, Builtin);
suite!(polled, Polled);
