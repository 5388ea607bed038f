use super::*;

fn old_line(second: u32, command: &str) -> String {
    let entry = json!({
        "timestamp": format!("2025-01-02T03:04:{second:02}.000Z"), "tool": "terminal_execute",
        "outcome": "success", "tty": "/dev/ttys003", "command": command, "level": "safe",
        "matchedPattern": "^ls", "source": "auto", "details": {"n": 1}, "evidence": "/etc/hosts",
    });
    format!("{entry}\r\n")
}

#[test]
fn an_old_log_is_taken_over_once() {
    let world = World::new("");
    let (file, token) = (world.home.join("audit.log"), made_up_token());
    let mut text =
        ["ls é", &format!("echo {token}"), "ls é"].map(|text| old_line(1, text)).concat();
    fs::write(&file, format!("\u{feff}{text}")).unwrap();
    let report = world.cli_ok(&["import", "audit.log"]);
    assert_has(&report, "imported: 3. Already imported: 0.\nEntries with a secret: 1.");
    assert_eq!(column(&world, "command", &[]), ["ls é", "echo [masked]", "ls é", ""]);
    let first = entries(&world, &[]).remove(0);
    let kept = ["timestamp", "matchedPattern", "source", "details", "imported", "evidence"];
    assert_eq!(
        json!(kept.map(|field| &first[field])),
        json!(["2025-01-02T03:04:01.000Z", "^ls", "auto", {"n": 1}, true, null])
    );
    assert!(world.files_holding(&[&token]).is_empty());

    // It has grown, been renamed and been saved again, and now a daemon is running.
    world.cli_ok(&["start"]);
    text += &format!("\n{{\"timestamp\": \n{}\n{}", "x".repeat(1 << 21), old_line(3, "pwd"));
    fs::write(
        world.home.join("copy"),
        text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
    )
    .unwrap();
    let output = world.cli(&["import", "copy"]);
    let report = String::from_utf8(output.stdout).unwrap();
    for part in ["imported: 1. Already imported: 3.", "line 5: EOF", "line 6: it is longer"] {
        assert_has(&report, part);
    }
    assert!(!output.status.success());
    world.agent().call("pending_list", json!({})).ok();
    verified(&world);
}

#[test]
fn entries_from_before_the_chain_are_masked_and_chained() {
    let (world, token) = (World::new(""), made_up_token());
    Scribe::without_pictures(&world);
    let old = json!({"timestamp": "2026-01-02T03:04:05.000Z", "tool": "t", "command": token});
    // As the migration leaves them.
    sql(
        &world,
        &format!(
            "CREATE TABLE unchained_audit (sequence, entry); INSERT INTO unchained_audit VALUES (1, '{old}')"
        ),
    );
    world.cli_ok(&["start"]);
    assert_eq!(column(&world, "command", &[]), ["[masked]", ""]);
    assert!(world.files_holding(&[&token]).is_empty());
    verified(&world);
}
