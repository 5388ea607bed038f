//! `termgate import` of an it2mcp `config.yaml`.

use super::*;

const CONFIG: &str = "# Mine\npermissions:\n  - read\n  - interact\n  # - destructive\nrequire_tag: yes\n\
    audit_log: ~/audit.jsonl\ncommands:\n  allow: [\"make te?t *\"]\n  deny:\n    - terraform destroy\n";

#[test]
fn tiers_tagging_and_lists_are_taken_over_however_the_file_was_saved() {
    let utf16 =
        [0xfeff].into_iter().chain(CONFIG.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    for bytes in
        [CONFIG.into(), format!("\u{feff}{}", CONFIG.replace('\n', "\r\n")).into_bytes(), utf16]
    {
        let world = World::new("sharing = 'ask' # kept\n[tmux]\nsockets = []\n");
        fs::write::<_, Vec<u8>>(world.home.join("config.yaml"), bytes).unwrap();
        assert_has(world.cli_ok(&["import", "config.yaml"]), "--allow interact");
        assert_has(world.cli_ok(&["import", "config.yaml"]), "is already there");
        let config = fs::read_to_string(world.state.join("config.toml")).unwrap();
        assert_has(config, "sharing = \"tagged\" # kept\nmax_tier = \"interact\"\n[tmux]");
        for (command, verdict) in [
            ("make test x", "safe"),
            ("terraform destroy -x", "forbidden"),
            ("make x", "requires_approval"),
        ] {
            let checked: Value =
                serde_json::from_slice(&world.cli(&["check", "--json", command]).stdout).unwrap();
            assert_eq!(checked["verdict"], verdict, "{command}");
        }
    }
}

#[test]
fn what_is_not_taken_over_is_named() {
    let world = World::new("");
    world.write("config.yaml", "permissions: [read]");
    assert_has(world.cli_ok(&["import", "config.yaml"]), "skipped  require_tag");
    world.write("audit.jsonl", "{\"ts\": 1, \"args\": {}}\n");
    assert_has(world.cli_error(&["import", "audit.jsonl"]), "no log of macos-terminal-mcp's");
}

#[test]
fn a_bad_file_changes_nothing() {
    let world = World::new("");
    let before = fs::read(world.state.join("config.toml")).unwrap();
    for (text, cause) in [
        ("require_tag: false\npermissions: [admin]", "admin"),
        ("require_tag: maybe", "require_tag"),
        ("permissions: [read", "not valid YAML"),
        ("services: {}", "none of it2mcp's settings"),
        ("", "not one mapping"),
        (&"- ".repeat(100_000), "nested"),
        (&format!("a: &a [x]\nb: [{}]", "*a, ".repeat(9)), "aliases"),
    ] {
        fs::write(world.home.join("config.yaml"), text).unwrap();
        assert_has(world.cli_error(&["import", "config.yaml"]), cause);
    }
    assert_eq!(fs::read(world.state.join("config.toml")).unwrap(), before);
}
