//! SIGKILL at the moments that matter.

use rustix::process::{Pid, Signal, kill_process};

use crate::support::*;

#[test]
fn a_request_that_returned_pending_is_brought_back_without_a_call() {
    let world = World::new("sharing = 'all'");
    let (pane, agent) = (world.pane(), world.agent());
    let id = agent.execute(&pane.tty, "echo ran | tee -a runs").pending();
    world.crash();
    world.approve(&id);
    until("it has ended", || agent.history("request_id", &id).contains(&"success by cli".into()));
    // The result outlives the daemon too.
    world.crash();
    agent.wait(&id).ran("ran", 0);
    assert_eq!(world.file("runs"), "ran\n");
}

#[test]
fn a_command_under_way_is_interrupted_and_never_repeated() {
    let world = World::new("sharing = 'all'\napproval.wait_seconds = 40");
    let (pane, agent) = (world.pane(), world.agent());
    let command = "echo ran >> runs; head -1";
    let call = agent.begin("terminal_execute", json!({"tty": pane.tty, "command": command}));
    world.approve(world.pending(1)[0]["id"].as_str().unwrap());
    until("it runs", || world.file("runs") == "ran\n");
    world.crash();
    assert_eq!(agent.finish(call).fails("interrupted", "not repeated")["status"], "interrupted");
    assert!(agent.history("command", command).contains(&"interrupted by cli".into()));

    // The shell is none the worse, and still has its hook.
    pane.types("\n");
    agent.call("terminal_wait_for_idle", json!({"tty": pane.tty})).ok();
    agent.execute(&pane.tty, "cat runs").ran("ran", 0);
    assert_eq!(pane.screen().matches("/shell/bash").count(), 1);
}

#[test]
fn a_request_outlives_its_host() {
    let world = World::new("sharing = 'all'\napproval.wait_seconds = 40");
    let pane = world.pane();
    // With a second child, the shell is a host and no mere wrapper.
    let mut host = world.command("sh");
    host.args(["-c", "sleep 100 >&- & termgate-mcp --allow interact; kill $!"]);
    let leaver = Agent::start(&mut host);
    leaver.begin("terminal_execute", json!({"tty": pane.tty, "command": "echo ran | tee file"}));
    assert_eq!(world.pending(1)[0]["orphaned"], false);
    leaver.leave();

    let request = &world.pending(1)[0];
    assert_eq!(request["orphaned"], true);
    assert_has(world.approve(request["id"].as_str().unwrap()), "exited");
    world.agent().wait(request["id"].as_str().unwrap()).ran("ran", 0);
}

#[test]
fn what_cannot_be_recorded_does_not_run() {
    let world = World::new("sharing = 'all'");
    let (pane, agent) = (world.pane(), world.agent());
    agent.execute(&pane.tty, "true").ran("", 0);
    let database = world.database();
    database.execute_batch("CREATE TRIGGER full BEFORE INSERT ON audit BEGIN SELECT RAISE(FAIL, 'disk is full'); END").unwrap();
    agent.execute(&pane.tty, "echo unrecorded").fails("storage_failed", "disk is full");
    agent.read(&pane.tty).fails("storage_failed", "disk is full");
    assert!(!pane.screen().contains("unrecorded"));

    database.execute_batch("DROP TRIGGER full").unwrap();
    agent.execute(&pane.tty, "echo recorded").ran("recorded", 0);
}

#[test]
fn a_call_that_crashes_keep_cutting_off_is_not_called_refused() {
    let world = World::new("approval.wait_seconds = 40");
    let agent = world.agent();
    let call = agent.begin("run_command", json!({"command": "echo ran >> runs"}));
    let id = world.pending(1)[0]["id"].as_str().unwrap().to_owned();
    for joins in 1..5 {
        world.crash();
        until("the call is sent again", || {
            world.cli_ok(&["log", "--json", "--outcome", "joined"]).lines().count() == joins
        });
    }
    kill_process(Pid::from_raw(world.daemon_pid()).unwrap(), Signal::KILL).unwrap();
    let reply = agent.finish(call);
    assert_eq!(reply.fails("daemon_unavailable", "may still wait")["status"], "interrupted");

    agent.wait_briefly(&id).pending();
    world.approve(&id);
    agent.wait(&id).is("done");
    assert_eq!(world.file("runs"), "ran\n");
}

#[test]
#[cfg(target_os = "linux")]
fn the_menu_outlives_the_session_bus_with_no_panic() {
    let world = World::new("");
    let desktop = desktop::Desktop::start(&world);
    world.cli_ok(&["start"]);
    until("the icon is on the panel", || world.status().unwrap()["desktop"] == true);
    drop(desktop);
    let desktop = desktop::Desktop::start(&world);
    let name = format!("org.kde.StatusNotifierItem-{}-", world.daemon_pid());
    let mut names = world.command("dbus-send");
    names.args(["--session", "--print-reply", "--dest=org.freedesktop.DBus", "/"]);
    names.arg("org.freedesktop.DBus.ListNames");
    until("the icon is on the new bus", || {
        String::from_utf8_lossy(&names.output().unwrap().stdout).contains(&name)
    });
    drop(desktop);
    world.cli_ok(&["stop"]);
    let log = std::fs::read_to_string(world.state.join("termgate.log")).unwrap();
    assert!(!log.contains("panic"), "{log}");
}
