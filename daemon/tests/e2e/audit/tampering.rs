use std::sync::atomic::{AtomicBool, Ordering};

use sha2::{Digest, Sha256};

use super::*;

/// Entries 1 to 5, an evidence file as 6, and its entry as 7.
fn history() -> (World, PathBuf) {
    let world = World::new("");
    let scribe = Scribe::without_pictures(&world);
    (1..=5).for_each(|number| scribe.log(command(&format!("echo {number}"))));
    let file = scribe.ran(command("ls"), "$", "$ ls\na");
    assert_has(verified(&world), "intact: 6 entries and 1 evidence file");
    (world, file)
}

/// Also after a daemon has come and added to the log.
#[track_caller]
fn caught(tamper: impl Fn(&World, &Path), finding: &str, later: &str) {
    let (world, file) = history();
    tamper(&world, &file);
    assert_has(world.cli_error(&["log", "verify"]).lines().next().unwrap(), finding);
    world.agent().call("terminal_list", json!({})).ok();
    assert_has(world.cli_error(&["log", "verify"]).lines().next().unwrap(), later);
}

#[track_caller]
fn caught_sql(statements: &str, finding: &str) {
    caught(|world, _| sql(world, statements), finding, finding);
}

/// Makes one row's hash fit its contents, as docs/audit.md describes it.
fn rehash(world: &World, sequence: i64) {
    let database = rusqlite::Connection::open(world.state.join("termgate.db")).unwrap();
    let query = "SELECT previous, format('%d %s %d %d 0 %s', sequence, kind, logged_at, total, entry) FROM audit WHERE sequence = ?";
    let (previous, rest): (Vec<u8>, String) =
        database.query_row(query, [sequence], |row| Ok((row.get(0)?, row.get(1)?))).unwrap();
    let hash = Sha256::new().chain_update(previous).chain_update(rest).finalize().to_vec();
    database.execute("UPDATE audit SET hash = ? WHERE sequence = ?", (hash, sequence)).unwrap();
}

#[test]
fn changed_entries_are_named() {
    let edit = "UPDATE audit SET entry = replace(entry, 'echo', 'true') WHERE sequence = 3";
    caught_sql(edit, "entry 3 was edited");
    caught_sql("UPDATE audit SET entry = 'junk' WHERE sequence IN (2, 4)", "entry 2 was edited");
    caught_sql("UPDATE audit SET kind = 'file' WHERE sequence = 2", "entry 2 was edited");
    caught_sql("UPDATE audit SET logged_at = 0 WHERE sequence = 1", "entry 1 was edited");
    caught_sql("DELETE FROM audit WHERE sequence = 4", "entry 4 was removed");
    caught_sql("DELETE FROM audit WHERE sequence < 3", "entries 1 to 2 were removed");
    caught_sql(
        "UPDATE audit SET sequence = -sequence WHERE sequence IN (2, 3);
         UPDATE audit SET sequence = 5 + sequence WHERE sequence < 0",
        "entry 2 was reordered: it was written as entry 3",
    );
    let anew = "entry 3 was edited, and its hash made anew";
    let edit_and_rehash = |world: &World, _: &Path| {
        sql(world, edit);
        rehash(world, 3);
    };
    caught(edit_and_rehash, anew, anew);
}

#[test]
fn a_changed_end_is_named_and_no_restart_hides_it() {
    let cut = |world: &World, _: &Path| sql(world, "DELETE FROM audit WHERE sequence > 4");
    caught(cut, "entries 5 to 7 were truncated", "entries 5 to 7 were removed");
    let remove =
        |name| move |world: &World, _: &Path| fs::remove_file(world.state.join(name)).unwrap();
    caught(
        remove("audit.head"),
        "audit.head is missing",
        "entry 8 records that audit.head was missing",
    );
    let lose_database = |world: &World, file: &Path| {
        remove("termgate.db")(world, file);
        let _ = fs::remove_file(world.state.join("termgate.db-wal"));
    };
    caught(lose_database, "entries 1 to 7 were truncated", "entries 1 to 7 were removed");
    let append = |world: &World, _: &Path| {
        sql(
            world,
            "INSERT INTO audit SELECT 8, kind, logged_at, total, file, entry, hash, hash FROM audit WHERE sequence = 7",
        );
        rehash(world, 8);
    };
    caught(append, "entry 8 was added", "entry 9 records that the log ended at entry 8");
}

#[test]
fn changed_evidence_is_named() {
    let both = |tamper: fn(&World, &Path), finding| caught(tamper, finding, finding);
    both(|_, file| fs::write(file, "nothing happened").unwrap(), ".txt (entry 6) was changed");
    both(|_, file| fs::remove_file(file).unwrap(), ".txt (entry 6) is missing");
    both(
        |_, file| fs::write(file.with_file_name("1_x.txt"), "").unwrap(),
        "1_x.txt is not in the log",
    );
}

#[test]
fn a_copy_kept_elsewhere_catches_a_whole_rewrite() {
    let expectation = |world: &World| format!("7:{}", column(world, "hash", &["-n1"])[0]);
    let ((world, _), (rewritten, _)) = (history(), history());
    world.cli_ok(&["log", "verify", "--expect", &expectation(&world)]);
    let error = rewritten.cli_error(&["log", "verify", "--expect", &expectation(&world)]);
    assert_has(error, "entry 7 has another hash");
    assert_has(world.cli_error(&["log", "verify", "--expect", "7"]), "joined by a colon");
}

#[test]
fn a_crash_on_either_side_of_a_commit_is_no_tampering() {
    for is_committed in [false, true] {
        let (world, file) = history();
        let head = || {
            serde_json::from_slice::<Value>(&fs::read(world.state.join("audit.head")).unwrap())
                .unwrap()
        };
        let settled = head()["settled"].take();
        Scribe::without_pictures(&world).log(command("last"));
        world.save(
            "audit.head",
            json!({"settled": settled, "pending": head()["settled"]}).to_string(),
        );
        if !is_committed {
            sql(&world, "DELETE FROM audit WHERE sequence = 8");
        }
        let drafts = world.state.join("evidence.drafts");
        fs::rename(&file, drafts.join(file.file_name().unwrap())).unwrap();
        fs::write(drafts.join("2_unrecorded.txt"), "half").unwrap();
        verified(&world);

        let saved = fs::read(world.state.join("audit.head")).unwrap();
        Scribe::without_pictures(&world).log(command("after"));
        verified(&world);
        assert!(file.exists() && fs::read_dir(drafts).unwrap().count() == 0);

        world.save("audit.head", saved);
        sql(&world, "DELETE FROM audit WHERE sequence > 6");
        assert_has(world.cli_error(&["log", "verify"]), "entry 7 was truncated");
    }
}

#[test]
fn it_verifies_while_the_daemon_writes_and_is_killed() {
    let world = World::new("");
    let agent = world.agent();
    for _ in 0..12 {
        let calls: Vec<_> = (0..30).map(|_| agent.begin("pending_list", json!({}))).collect();
        agent.finish(calls[fastrand::usize(..10)]);
        world.crash();
        verified(&world);
    }
    assert_eq!(entries(&world, &["--tool", "daemon"]).len(), 13);
}

#[test]
fn it_verifies_while_evidence_comes_and_goes() {
    let world = World::new("");
    let scribe = Scribe::new(&world, |options| options.config.max_megabytes = 1);
    let (is_done, screen) = (AtomicBool::new(false), "a line of output\n".repeat(1000));
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Ordering::Relaxed) {
                scribe.ran(command("make"), "", &screen);
                termgate::auditing::tidy(&scribe.store, jiff::Timestamp::now()).unwrap();
            }
        });
        let (mut failure, mut rounds_since_trim) = (None, 0);
        let began = std::time::Instant::now();
        while failure.is_none() && rounds_since_trim < 30 && began.elapsed() < DEADLINE {
            let output = world.cli(&["log", "verify"]);
            rounds_since_trim +=
                u32::from(String::from_utf8_lossy(&output.stdout).contains("Retention"));
            failure = Some(output).filter(|output| !output.status.success());
        }
        is_done.store(true, Ordering::Relaxed);
        assert_eq!((failure, rounds_since_trim), (None, 30));
    });
}

#[test]
fn a_terminal_gets_a_progress_bar() {
    let (world, _) = history();
    let pane = world.person_runs("true");
    pane.on("pipe-pane", &["cat > drawn"]);
    pane.types("termgate log verify\n");
    pane.sees("intact");
    until("the bar was drawn", || world.file("drawn").contains("Verifying"));
}
