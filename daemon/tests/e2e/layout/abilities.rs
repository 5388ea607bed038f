//! The table in `docs/layout.md` is what each back end does.

use termgate_proto::catalogue::{TOOLS, Toolset};

use super::*;

const COLUMNS: [&str; 4] = ["iterm2", "tmux", "terminal_app", "builtin"];

/// Each tool in the table's order, with whether it is said to work.
fn table(backend: &str) -> Vec<(&'static str, bool)> {
    let column = 3 + COLUMNS.iter().position(|name| *name == backend).unwrap();
    let rows =
        include_str!("../../../../docs/layout.md").lines().filter(|line| line.starts_with("| `"));
    let rows = rows.map(|row| row.split('|').map(str::trim).collect::<Vec<_>>());
    let tools = |cells: Vec<&'static str>| {
        let (works, tier) = (cells[column].starts_with("yes"), cells[2]);
        cells[1].split('`').skip(1).step_by(2).map(move |name| {
            assert_eq!(
                termgate_proto::catalogue::find(name).unwrap().tier.to_string(),
                tier,
                "{name}"
            );
            (name, works)
        })
    };
    rows.filter(|cells| cells.len() == 8).flat_map(tools).collect()
}

fn check(backend: &'static str) {
    let desk = Desk::new(backend, "sharing = 'all'");
    let (agent, table) = (desk.agent(), table(backend));
    for tool in TOOLS.iter().filter(|tool| tool.toolset == Toolset::Layout) {
        assert!(
            table.iter().any(|(name, _)| *name == tool.name),
            "{} is not in the table",
            tool.name
        );
    }
    let mut at = session(&agent, &desk.tty);
    for (tool, works) in table {
        if tool.ends_with("_close") || tool == "session_restart" {
            let opened = agent.call("window_new", json!({}));
            at = session(&agent, &text(&opened.ok()["tty"]));
        }
        let mut arguments = aimed(tool, &at);
        arguments["timeout_seconds"] = 20.into();
        if tool == "session_send" {
            arguments["text"] = "echo".into();
        }
        let mut reply = agent.call(tool, arguments);
        if reply["status"] == "pending" {
            desk.world.approve(&reply.pending());
        }
        if reply["status"] == "pending" || reply["status"] == "running" {
            reply = agent.wait(&text(&reply["id"]));
        }
        let has_no_focus = backend == "builtin" && reply.text.contains("no terminal has the focus");
        let is_beyond_it = reply["error"]["code"] == "unsupported" || has_no_focus;
        assert!(if works { reply["error"].is_null() } else { is_beyond_it }, "{tool}: {reply:#?}");
    }
}

on_both!(check);

#[test]
fn terminal_app() {
    check("terminal_app");
}

#[test]
fn builtin() {
    check("builtin");
}

#[test]
fn windows_move_and_resize_and_profiles_ask() {
    for backend in ["iterm2", "terminal_app"] {
        let desk = Desk::new(backend, "sharing = 'all'");
        let agent = desk.agent();
        agent.call("window_resize", json!({"width": 700, "height": 500})).is("done");
        agent.call("window_move", json!({"x": -5, "y": 6})).is("done");
        let window = &agent.call("window_list", json!({})).list("windows")[0];
        assert_eq!(["x", "y", "width", "height"].map(|key| window[key].clone()), [-5, 6, 700, 500]);
        agent.call("session_set_name", json!({"name": "a \"b\" 日本"})).is("done");
        assert_eq!(focus(&agent, "session_name"), "a \"b\" 日本");
        agent.call("profile_apply", json!({"name": "None"})).fails("invalid_arguments", "None");
        let (shown, applied) = desk.allow(&agent, "profile_apply", json!({"name": "Ocean"}));
        assert_has(shown, "Ocean");
        applied.is("done");
        assert_has(
            match backend {
                "iterm2" => {
                    agent.call("session_get_variable", json!({"variable": "profileName"})).text
                }
                _ => fs::read_to_string(desk.mac().join("state.json")).unwrap(),
            },
            "Ocean",
        );
    }
}
