//! Splits, tabs, windows and arrangements.

use super::*;

on_both! {
    a_window_is_split_named_used_saved_closed_and_restored
    tabs_open_behind_and_are_selected_moved_and_closed
    a_command_for_a_new_tab_is_judged
    broadcast_carries_none_of_the_agents_input
    a_restart_asks_and_keeps_the_share
    a_script_is_no_prompt_and_can_be_interrupted
}

fn a_window_is_split_named_used_saved_closed_and_restored(backend: &'static str) {
    let desk = Desk::new(backend, "");
    let agent = desk.agent();
    let opened = agent.call("window_new", json!({}));
    let (window, first) = (&opened.ok()["window_id"], &opened["session_id"]);
    let split = |vertical| {
        let reply = agent.call("session_split", json!({"session_id": first, "vertical": vertical}));
        reply.ok()["new_session_id"].clone()
    };
    let ids = [first.clone(), split(true), split(false)];
    let names = ["api: 'one'", "#(touch ran) #{pid} #[fg=red] ##[", "-日本; x"];
    let steps = ids.iter().zip(names).enumerate().flat_map(|(number, (id, name))| {
        let command = format!("echo pane {number}");
        [
            json!({"op": "session_set_name", "session_id": id, "name": name}),
            json!({"op": "session_run", "session_id": id, "command": command, "timeout_seconds": 20}),
        ]
    });
    let results =
        agent.call("batch", json!({"operations": steps.collect::<Value>()})).list("results");
    for (number, id) in ids.iter().enumerate() {
        assert_eq!(
            results[2 * number + 1]["result"]["output"],
            format!("pane {number}"),
            "{results:#?}"
        );
        let screen = agent.call("session_read", json!({"session_id": id})).text;
        assert_eq!(screen.matches("\npane ").count(), 1, "{screen}");
    }
    let shape = |window: &Value| {
        let panes = sessions(&agent).into_iter().filter(|row| row["window_id"] == *window);
        panes
            .map(|row| (text(&row["name"]), row["cols"].clone(), row["rows"].clone()))
            .collect::<Vec<_>>()
    };
    let before = shape(window);
    assert!(names.iter().all(|name| before.iter().any(|pane| pane.0 == *name)), "{before:?}");

    agent.call("window_arrange_save", json!({"name": "dev"})).fails("not_shared", &desk.tty);
    let save = json!({"name": "dev", "window_id": window});
    agent.call("window_arrange_save", save.clone()).is("done");
    assert_has(desk.allow(&agent, "window_arrange_save", save).0, "replaces");
    assert_eq!(agent.call("window_arrange_list", json!({})).list("arrangements"), ["dev"]);
    let closed = agent.call("window_close", json!({"window_id": window}));
    assert_has(fs::read_to_string(text(&closed.ok()["evidence"])).unwrap(), "pane 2");
    assert_eq!(sessions(&agent).len(), 1);

    agent
        .call("window_arrange_restore", json!({"name": "other"}))
        .fails("invalid_arguments", "other");
    let (shown, restored) = desk.allow(&agent, "window_arrange_restore", json!({"name": "dev"}));
    assert_has(shown, "can run commands");
    let restored = restored.list("sessions");
    assert_eq!(restored.len(), 3);
    if backend == "iterm2" {
        restored.iter().for_each(|row| desk.share(&text(&row["tty"])));
    }
    // tmux tells a tty its new size after a delay.
    until("it has its old shape", || shape(&restored[0]["window_id"]) == before);
    assert!(!desk.world.home.join("ran").exists());
}

fn tabs_open_behind_and_are_selected_moved_and_closed(backend: &'static str) {
    let desk = Desk::new(backend, "sharing = 'all'");
    let agent = desk.agent();
    let new = || agent.call("tab_new", json!({})).ok()["tab_id"].clone();
    let tabs = [focus(&agent, "tab_id"), new(), new()];
    assert_eq!(focus(&agent, "tab_id"), tabs[0]);
    for (tool, wanted, expected) in [
        ("tab_prev", json!(null), 2),
        ("tab_next", json!(null), 0),
        ("tab_select", json!(1), 1),
        ("tab_select", tabs[2].clone(), 2),
        ("tab_select", json!("0"), 0),
    ] {
        agent.call(tool, json!({"tab_id_or_index": wanted})).is("done");
        assert_eq!(focus(&agent, "tab_id"), tabs[expected], "{tool} {wanted}");
    }
    agent.call("tab_select", json!({"tab_id_or_index": 3})).fails("terminal_not_found", "index 3");
    agent.call("tab_move", json!({"tab_id": tabs[1]})).is("done");
    agent.call("tab_close", json!({"tab_id": tabs[2]})).is("done");
    let left = agent.call("tab_list", json!({})).list("tabs");
    assert_eq!(left.iter().map(|tab| &tab["id"]).collect::<Vec<_>>(), [&tabs[0], &tabs[1]]);
    assert_ne!(left[0]["window_id"], left[1]["window_id"]);
}

fn a_command_for_a_new_tab_is_judged(backend: &'static str) {
    let desk = Desk::new(backend, "");
    desk.world.save("safety.json", FORBIDS_TOUCH_NEVER);
    let agent = desk.agent();
    for tool in ["tab_new", "window_new"] {
        let count = sessions(&agent).len();
        agent.call(tool, json!({"command": "touch never"})).fails("forbidden", "");
        assert_eq!(sessions(&agent).len(), count);
        let asked = agent.call(tool, json!({"command": format!("touch {tool}")}));
        assert!(asked["tab_id"].is_string() && !desk.world.home.join(tool).exists());
        desk.world.approve(&asked.pending());
        agent.wait(&asked.pending()).ran("", 0);
        assert!(desk.world.home.join(tool).exists());
    }
}

fn broadcast_carries_none_of_the_agents_input(backend: &'static str) {
    let desk = Desk::new(backend, "sharing = 'all'");
    let agent = desk.agent();
    let other = text(&agent.call("session_split", json!({})).ok()["tty"]);
    let broadcasting = || sessions(&agent).iter().filter(|row| row["broadcasts"] == true).count();
    assert_has(desk.allow(&agent, "broadcast_on", json!({})).0, "passwords too");
    assert_eq!(broadcasting(), 2);
    agent.execute(&desk.tty, "echo one").ran("one", 0);
    agent.call("session_send", json!({"text": "echo tw"})).is("done");
    agent.call("send_keystrokes", json!({"keys": "o\\r"})).ok();
    until("it has run", || agent.read(&desk.tty).text.contains("\ntwo"));
    assert_eq!(agent.read(&other)["text"], "ready>");
    agent.call("broadcast_add", json!({"session_ids": [other]})).is("done");
    assert_eq!(broadcasting(), 1);
    agent.call("broadcast_off", json!({})).is("done");
    assert_eq!(broadcasting(), 0);
}

fn a_restart_asks_and_keeps_the_share(backend: &'static str) {
    let desk = Desk::new(backend, "");
    let agent = desk.agent();
    desk.share(&desk.tty);
    let shell = || agent.call("session_status", json!({})).ok()["shell_pid"].as_u64().unwrap();
    let before = shell();
    let (shown, restarted) = desk.allow(&agent, "session_restart", json!({}));
    assert_has(shown, "runs again");
    restarted.is("done");
    assert_ne!(shell(), before);
}

fn a_script_is_no_prompt_and_can_be_interrupted(backend: &'static str) {
    let desk = Desk::new(backend, "sharing = 'all'");
    let agent = desk.agent();
    fs::write(desk.world.home.join("job"), "while :; do sleep 1; done").unwrap();
    desk.world.save("safety.json", r#"{"allowlist": ["^bash job$"]}"#);
    let id = agent
        .call("session_run", json!({"command": "bash job", "timeout_seconds": 0}))
        .is("running");
    let status = || agent.call("session_status", json!({}));
    until("it runs", || status()["command_line"] == "bash job");
    assert_eq!(
        (&status()["job_name"], &status()["is_at_shell_prompt"]),
        (&json!("bash"), &json!(false))
    );
    agent.call("session_interrupt", json!({})).is("done");
    assert_eq!(agent.wait(&id)["exit_code"], 130);
    until("it is at its prompt", || status()["is_at_shell_prompt"] == true);
}

#[test]
fn tmuxs_only_session_is_restored_with_its_names() {
    let desk = Desk::new("tmux", "sharing = 'all'");
    let agent = desk.agent();
    let tmux = |arguments: &[&str]| {
        let mut tmux = desk.world.command("tmux");
        tmux.arg("-S").arg(desk.world.tmux_socket()).args(arguments).output().unwrap().stdout
    };
    tmux(&["rename-session", r"a$b\c", ";", "rename-window", r"d$e\f"]);
    let names = || String::from_utf8(tmux(&["list-windows", "-a", "-F", "#S #W"])).unwrap();
    let before = names();
    agent.call("window_arrange_save", json!({"name": "all"})).is("done");
    agent.call("window_close", json!({})).is("done");
    until("the server has gone", || names().is_empty());
    let restored = desk.allow(&agent, "window_arrange_restore", json!({"name": "all"})).1;
    assert_eq!((restored.list("sessions").len(), names()), (1, before));
}
