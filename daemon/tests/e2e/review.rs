//! `termgate review`, and the pages that it shares with `termgate approve`.

use crate::grants::project;
use crate::support::*;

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
