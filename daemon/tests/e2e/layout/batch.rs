//! Several steps in one call.

use super::*;

#[test]
fn errors_stop_a_batch_only_if_asked_to_and_a_question_always_does() {
    let desk = Desk::new("tmux", "sharing = 'all'");
    let agent = desk.agent();
    let batch = |first: Value, stop: bool| {
        let steps = json!([first, {"op": "sleep", "ms": 1}, {"op": "session_read", "lines": 1}]);
        agent.call("batch", json!({"operations": steps, "stop_on_error": stop}))
    };
    for step in [
        json!({"op": "batch"}),
        json!({"op": "run_command"}),
        json!({"op": "session_run"}),
        json!({"op": "sleep"}),
    ] {
        let results = batch(step.clone(), false).list("results");
        assert_eq!(results[0]["error"]["code"], "invalid_arguments");
        assert_eq!(
            (&results[2]["index"], &results[2]["result"]["text"]),
            (&json!(2), &json!("ready>"))
        );
        assert_eq!(batch(step, true)["not_run"], 2);
    }
    let asked = batch(json!({"op": "session_run", "command": "touch made"}), false);
    assert_has(&asked.text, "2 of 3 steps were not run");
    desk.world.approve(&asked.pending());
    agent.wait(&asked.pending()).ran("", 0);
    assert_eq!(
        agent.history("command", "touch made"),
        ["pending", "approved by cli", "started by cli", "success by cli"]
    );
}

#[test]
fn a_batch_past_its_limits_does_nothing() {
    let desk = Desk::new("tmux", "sharing = 'all'");
    let agent = desk.agent();
    let (split, sleep) = (json!({"op": "session_split"}), json!({"op": "sleep", "seconds": 16}));
    agent
        .call("batch", json!({"operations": vec![&split; 51]}))
        .fails("invalid_arguments", "1 to 50");
    agent
        .call("batch", json!({"operations": [split, sleep, sleep]}))
        .fails("invalid_arguments", "30 seconds");
    assert_eq!(sessions(&agent).len(), 1);
}

#[test]
fn a_batch_starts_nothing_that_would_pass_its_time_limit() {
    let desk = Desk::new("tmux", "sharing = 'all'");
    // With the sleep, that makes 36 seconds. A slow machine only makes it more.
    let slow = json!({"op": "session_run", "command": "sleep 6", "timeout_seconds": 30});
    let steps = json!([slow, {"op": "sleep", "seconds": 30}, {"op": "session_split"}]);
    let agent = desk.agent();
    let reply = agent.call("batch", json!({"operations": steps}));
    assert_has(&reply.text, "2 of 3 steps were not run, because the batch ran out of time");
    assert_eq!(sessions(&agent).len(), 1);
}

#[test]
fn a_batch_looks_for_the_focus_only_if_a_step_names_no_place() {
    let desk = Desk::new("iterm2", "sharing = 'all'");
    let agent = desk.agent();
    let listings = || desk.person("state")["counts"]["list_sessions_request"].as_u64().unwrap();
    for (id, lists) in [(&*desk.tty, false), ("", true)] {
        let (before, step) = (listings(), json!({"op": "session_status", "session_id": id}));
        let results = agent.call("batch", json!({"operations": [step]})).list("results");
        assert_eq!(results[0]["result"]["tty"], desk.tty);
        assert_eq!(listings() > before, lists, "{id:?}");
    }
}

#[test]
fn repeated_steps_each_act_and_all_sessions_means_the_shared_ones() {
    let desk = Desk::new("tmux", "");
    let agent = desk.agent();
    let token = format!("ghp_{}", "aB3x".repeat(9));
    let run = json!({"op": "session_run", "command": format!("echo {token}"), "all_sessions": true, "timeout_seconds": 20});
    let reply =
        agent.call("batch", json!({"operations": [{"op": "tab_new"}, {"op": "tab_new"}, run]}));
    let each = reply.list("results")[2]["result"]["results"].as_array().unwrap().clone();
    assert_eq!(each.iter().map(|it| &it["result"]["output"]).collect::<Vec<_>>(), ["[masked]"; 2]);
    assert!(each.iter().all(|it| it["session_id"] != desk.tty));
    assert!(!(reply.text + &desk.world.cli_ok(&["log", "--json"])).contains(&token));
}

#[test]
fn an_omitted_id_follows_the_batch_and_not_the_person() {
    let desk = Desk::new("tmux", "sharing = 'all'");
    let agent = desk.agent();
    let other = text(&agent.call("tab_new", json!({})).ok()["tty"]);
    desk.world.save("safety.json", r#"{"allowlist": ["^tmux next-window$"]}"#);
    let run = |command| json!({"op": "session_run", "command": command, "timeout_seconds": 20});
    let focus = json!({"op": "session_focus", "session_id": other});
    let steps = [run("tmux next-window"), run("tty"), focus, run("tty")];
    let results = agent.call("batch", json!({"operations": steps})).list("results");
    assert_eq!([1, 3].map(|at| text(&results[at]["result"]["output"])), [&*desk.tty, &other]);
}
