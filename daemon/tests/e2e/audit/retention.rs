use jiff::{SignedDuration, Timestamp};
use termgate::auditing::tidy;

use super::*;

fn days_on(days: i64) -> Timestamp {
    Timestamp::now() + SignedDuration::from_hours(24 * days)
}

#[test]
fn old_entries_go_and_leave_a_record() {
    let world = World::new("");
    let scribe = Scribe::without_pictures(&world);
    let file = scribe.ran(command("bygone"), "", "a");
    tidy(&scribe.store, days_on(89)).unwrap();
    assert_eq!(column(&world, "command", &[]), ["bygone"]);
    tidy(&scribe.store, days_on(91)).unwrap();
    assert_has(world.cli_ok(&["log"]), "retention  removed 1 entry and 1 evidence file");
    assert!(!file.exists() && world.files_holding(&["bygone"]).is_empty());
    scribe.log(command("new"));
    assert_has(verified(&world), "2 entries and 0 evidence files");
    sql(&world, "DELETE FROM audit WHERE kind = 'trim'");
    assert_has(world.cli_error(&["log", "verify"]), "entries 1 to 3 were removed");
}

#[test]
fn the_daemon_keeps_the_trail_under_its_size() {
    let world = World::new("audit.max_megabytes = 1");
    let (scribe, screen) = (Scribe::without_pictures(&world), "0123456789".repeat(10_000));
    let files: Vec<_> = (0..8).map(|_| scribe.ran(command("make"), "", &screen)).collect();
    world.cli_ok(&["start"]);
    until("only the newest four are left", || {
        files.iter().map(|file| file.exists()).eq((0..8).map(|n| n > 3))
    });
    assert_eq!(entries(&world, &["--tool", "retention"]).len(), 1);
    verified(&world);
}

#[test]
fn a_trim_that_was_cut_short_verifies_and_is_finished_later() {
    let world = World::new("");
    let scribe = Scribe::without_pictures(&world);
    scribe.ran(command("bygone"), "", "a");
    sql(&world, "CREATE TRIGGER stop BEFORE DELETE ON audit BEGIN SELECT RAISE(FAIL, 'stop'); END");
    tidy(&scribe.store, days_on(91)).unwrap_err();
    verified(&world);
    assert_eq!(column(&world, "tool", &[]), ["retention"]);
    sql(&world, "DROP TRIGGER stop");
    tidy(&scribe.store, days_on(0)).unwrap();
    assert!(world.files_holding(&["bygone"]).is_empty());
}

#[test]
fn only_the_person_can_purge() {
    let world = World::new("audit.mirror = true");
    let scribe = Scribe::new(&world, |options| options.config.mirror = true);
    picture_of(&scribe.ran(command("bygone"), "", "bygone"));
    world.agent().call("pending_list", json!({})).ok();
    assert_has(world.cli_error(&["log", "purge"]), "may not purge");
    world.person_runs("termgate log purge --before 1d").sees("Purged 0 entries");
    assert!(!world.files_holding(&["bygone"]).is_empty());

    fs::remove_file(world.state.join("audit.head")).unwrap();
    world.person_runs("termgate log purge").sees("Purged 7 entries");
    assert_has(world.cli_ok(&["log"]), "purge  removed 7 entries and 2 evidence files  (by cli)");
    assert_has(verified(&world), "1 entry and 0 evidence files");
    assert_eq!(world.files_holding(&["bygone"]), [""; 0]);
}
