//! tmux-mcp-shell-tool's two tools.

use super::*;

fn reader(world: &World) -> Agent<'_> {
    Agent::start(world.command("termgate-mcp").args(["--toolsets", "tmux"]))
}

#[test]
fn panes_are_found_by_any_name() {
    let world = World::new("sharing = 'all'");
    let (pane, decoy, agent) = (world.pane(), world.pane(), reader(&world));
    decoy.on("rename-session", &["work"]);
    for name in ["my work", "a:b.c", "it's \"x\"", "日本語", "wor"] {
        pane.on("rename-session", &[name]);
        pane.on("rename-window", &[name]);
        for target in
            [name.into(), format!("{name}:0"), format!("{name}:0.0"), format!("{name}:{name}.0")]
        {
            let read = agent.call("read_tmux_pane", json!({"target": target}));
            assert_eq!(read.ok()["target"], pane.on("display-message", &["-p", "#S:0.0"]));
        }
        let listed = agent.call("list_tmux_sessions", json!({})).list("sessions");
        let window =
            &listed.iter().find(|session| session["name"] != "work").unwrap()["windows"][0];
        assert_eq!(
            (&window["name"], &window["panes"][0]["command"]),
            (&json!(name), &json!("bash"))
        );
    }
    for target in ["@0", "$0", "$0:0.0", ":0.0", ".0"] {
        agent.call("read_tmux_pane", json!({"target": target})).ok();
    }
    for target in ["wo", "work:1", "work:0.1", "work; kill-server"] {
        agent.call("read_tmux_pane", json!({"target": target})).fails("terminal_not_found", target);
    }
}

#[test]
fn ranges_spaces_cursor_size_and_command_are_tmuxs_own() {
    let world = World::new("sharing = 'all'");
    let (pane, agent) = (world.pane(), reader(&world));
    pane.runs("seq 200; printf 'end  \\nab'; cat", "cat");
    pane.sees("\nab");
    for (first, last) in [(0, 39), (-100, -1), (-9999, -150), (3, 3)] {
        let read = agent.call("read_tmux_pane", json!({"start_line": first, "end_line": last}));
        let range = ["-p", "-S", &first.to_string(), "-E", &last.to_string()];
        assert_eq!(read["content"], pane.on("capture-pane", &range), "{first} {last}");
    }
    let read =
        agent.call("read_tmux_pane", json!({"target": null, "include_trailing_spaces": true}));
    assert_has(&read.text, "\nend  ");
    let facts = ["cursor", "width", "height", "command"].map(|key| read[key].clone());
    assert_eq!(facts, [json!({"x": 2, "y": 39}), json!(100), json!(40), json!("cat")]);
    agent
        .call("read_tmux_pane", json!({"start_line": 5, "end_line": 4}))
        .fails("invalid_arguments", "end_line");
}

#[test]
fn a_secret_is_masked_in_each_row_that_it_wraps_into() {
    let world = World::new("sharing = 'all'");
    let (pane, agent) = (world.pane(), reader(&world));
    fs::write(world.home.join("token"), format!("{} ghp_{}\n", "-".repeat(85), "aB3x".repeat(9)))
        .unwrap();
    pane.types("cat token\n");
    pane.sees("aB3x");
    for row in [1, 2] {
        let read = agent.call("read_tmux_pane", json!({"start_line": row, "end_line": row}));
        assert!(read.text.contains("[masked]") && !read.text.contains("aB3"), "{read:?}");
    }
}
