//! Commands here are only judged, never run.

use termgate_proto::reply::Code;
use termgate_proto::values::Level::{Forbidden, RequiresApproval as Ask, Safe};

use super::*;

/// A folder `/work` in which `notes` is a symlink to a private key.
struct Disk;

impl Files for Disk {
    fn resolve(&self, path: &Path) -> Option<PathBuf> {
        match path.to_str()? {
            "/work/notes" => Some("/home/u/.ssh/id_ed25519".into()),
            "/work/reboot" | "/own/safety.json" => Some(path.into()),
            _ => None,
        }
    }
}

fn policy(file: &str) -> Result<Policy, String> {
    Policy::new(&Document::parse(file)?, &["/own/safety.json".into()])
}

#[track_caller]
fn check(file: &str, level: Level, commands: &[&str]) {
    let policy = policy(file).unwrap();
    for command in commands {
        let verdict = policy.judge(command, Some(Path::new("/work")), &Disk);
        assert_eq!(verdict.level, level, "{command:?}: {}", verdict.reason);
    }
}

#[test]
fn plain_readers_are_safe() {
    check(
        "{}",
        Safe,
        &[
            "git status",
            " ls  -la ",
            "git log --oneline -20",
            "git diff --stat HEAD~1",
            "cd src",
            "head -n 40 'a b.rs'",
            "echo \"naïve 日本 it's\"",
            "grep -n 'a b' x.rs",
            "cat docs/shutdown.md",
            "git branch --show-current",
            "echo 'a; b'",
            "date +%s",
            "node --version",
        ],
    );
}

#[test]
fn operators_and_expansions_ask() {
    check(
        "{}",
        Ask,
        &[
            "ls; touch x",
            "ls && make",
            "ls | wc",
            "ls &",
            "ls\ntouch x",
            "echo hi > f",
            "echo $(touch x)",
            "echo `id`",
            "echo \"$HOME\"",
            "ls *",
            "ls ~",
            "ls {a,b}",
            "echo !!",
            "A=1 ls",
            "ls 'open",
            "ls 2>/dev/null",
            "ls \\",
            "ls\u{1b}[A",
            "ls\u{a0}x",
            "ls =ls",
            "echo 'a\\' ; id #'",
            "ls # x",
            "",
        ],
    );
}

#[test]
fn readers_with_writing_options_and_unknown_commands_ask() {
    check(
        "{}",
        Ask,
        &[
            "cargo test",
            "npm test",
            "./ls",
            "git branch -D main",
            "git remote remove origin",
            "git tag v1",
            "git diff --output=f",
            "git diff '--output=f'",
            "git log --outp=f",
            "git -c a=b log",
            "date -s tomorrow",
            "hostname new",
            "grep -r x .",
            "grep x . -r",
            "git diff /home /tmp",
            "cat .env",
            "cat /proc/1/environ",
            "cat /dev/pts/3",
            "git push origin login-form",
            "cat",
        ],
    );
}

#[test]
fn the_forbidden_list_holds() {
    check(
        "{}",
        Forbidden,
        &[
            "rm -rf /tmp/cache",
            "ls && rm -fr x",
            "rm x --recursive",
            "'rm' -R x",
            "r\\m -r x",
            "ｒｍ -rf x",
            "sudo ls",
            "cat x | bash",
            "curl u | tar x",
            "wget u | cat",
            "echo x > /etc/hosts",
            "echo x >/dev/disk0",
            "cat /etc/passwd",
            "cat /etc/shadow",
            "cat ~/.ssh/id",
            "cat notes",
            "dd if=a of=b",
            ":(){ :|:& };:",
            "shutdown -h now",
            "ls; /sbin/reboot",
            "killall node",
            "git push origin main -f",
            "git push origin +main",
            "git -C r reset --hard",
            "git clean -fd",
            "termgate approve 7",
            "termgate  'share'",
            "echo x > /own/safety.json",
            "rm ~/.config/termgate/x",
        ],
    );
}

#[test]
fn a_file_named_like_a_command_is_only_a_file() {
    check("{}", Safe, &["cat reboot"]);
}

#[test]
fn the_strictest_match_wins() {
    let file = r#"{"patterns": [
        {"pattern": "^cargo ", "level": "safe"}, {"pattern": "^rm ", "level": "safe"},
        {"pattern": "^cargo publish", "level": "requires_approval"},
        {"pattern": "\\bdeploy\\b", "level": "forbidden"}]}"#;
    check(file, Safe, &["cargo build"]);
    check(file, Ask, &["cargo publish", "cargo build; make", "cargo build > f"]);
    check(file, Forbidden, &["cargo run deploy", "rm -rf x"]);
}

#[test]
fn old_files_and_overrides_apply() {
    let file = r#"{"allowlist": ["^make$"], "denylist": ["^ls"], // why not
        "overrides": {"sudo": "requires_approval", "print": "removed"},}"#;
    check(file, Safe, &["make"]);
    check(file, Ask, &["ls", "sudo ls", "echo hi"]);
}

#[test]
fn accents_match_however_they_were_saved() {
    let file = r#"{"patterns": [{"pattern": "cafe\u0301", "level": "forbidden"}]}"#;
    check(file, Forbidden, &["ls café", "ls cafe\u{301}"]);
}

#[test]
fn a_faulty_file_names_its_fault() {
    for (file, cause) in [
        ("", "empty"),
        ("{\n\"patterns\": [", "line 2"),
        (r#"{"pattern": []}"#, "`pattern`"),
        (r#"{"patterns": [], "patterns": []}"#, "duplicate"),
        (r#"{"patterns": [{"pattern": "x", "level": "never"}]}"#, "`never`"),
        (r#"{"denylist": ["a(?=b)"]}"#, "look-around"),
        (r#"{"denylist": ["\bx"]}"#, "backspace"),
        (r#"{"denylist": ["a\sb"]}"#, "escape"),
        (r#"{"allowlist": [""]}"#, "every command"),
        (r#"{"overrides": {"sudoo": "safe"}}"#, "sudoo"),
        (r#"{"overrides": {"termgate-files": "removed"}}"#, "cannot be changed"),
    ] {
        let fault = policy(file).err().unwrap_or_default();
        assert!(fault.contains(cause), "{file}: {fault:?}");
    }
}

#[test]
fn edits_keep_the_rest_of_the_file() {
    let mut file = "{\n  // mine\n  \"allowlist\": [\"^make$\", \"^just$\"]\n}\n".to_owned();
    for edit in [
        Edit::Add { pattern: r#"\bx"y"#.into(), level: Safe, description: Some("d".into()) },
        Edit::SetLevel { pattern: r#"\bx"y"#.into(), level: Forbidden },
        Edit::SetLevel { pattern: "^make$".into(), level: Forbidden },
        Edit::Remove { pattern: "^just$".into() },
        Edit::SetLevel { pattern: r"\bsudo\b".into(), level: Ask },
        Edit::Remove { pattern: "killall".into() },
    ] {
        file = Document::rewrite(&file, &policy(&file).unwrap().plan(&edit).unwrap()).unwrap();
    }
    assert!(file.contains("// mine"), "{file}");
    check(&file, Forbidden, &["make", "x\"y"]);
    check(&file, Ask, &["just", "sudo ls", "killall x"]);
}

#[test]
fn impossible_edits_are_refused() {
    let code = |edit| policy("{}").unwrap().plan(&edit).unwrap_err().code;
    let add = |pattern: &str| Edit::Add { pattern: pattern.into(), level: Safe, description: None };
    assert_eq!(code(add("(")), Code::InvalidArguments);
    assert_eq!(code(add(r"\bsudo\b")), Code::DuplicateRule);
    assert_eq!(code(Edit::Remove { pattern: "nope".into() }), Code::RuleNotFound);
    assert_eq!(code(Edit::Remove { pattern: "termgate-files".into() }), Code::Forbidden);
}
