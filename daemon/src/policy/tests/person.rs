//! The person's rules, and changing them.

use termgate_proto::reply::Code;

use super::*;

#[test]
#[rustfmt::skip]
fn a_safe_pattern_vouches_for_one_simple_command() {
    let fixture = Fixture::new(r#"{"allowlist": ["^cargo test\\b", "^cat ", "^rm ", "^xargs", "^uv run pytest"]}"#);
    fixture.check(Safe, &["cargo test x", "cd src && timeout 9 cargo  'test' 2>&1 | tail", "/usr/bin/cargo test", "uv run pytest"]);
    fixture.check(Ask, &[
        "cargo test; make", "cargo test > f", "cargo test $(make)", "RUSTC=./x cargo test", "./cargo test", "cargo test $KEY",
        "'cargo test'x", "'cargo test'", "cat .env", "cat --odd .env", "cat --recursive ~", "ls | xargs touch",
    ]);
    fixture.check(Forbidden, &["rm -r x", "cat ~/.ssh/id"]);
}

#[test]
#[rustfmt::skip]
fn a_stricter_pattern_matches_the_line_and_each_part() {
    let fixture = Fixture::new(r#"{"denylist": ["ls \\| wc", "^git log"], "patterns": [
        {"pattern": "^shred\\b", "level": "forbidden"}, {"pattern": "cafe\u0301", "level": "forbidden"}]}"#);
    fixture.check(Forbidden, &[
        "env shred x", "/usr/bin/shred x", "'shred' x", "sh -c 'shred x'", "cat <(shred x)", "ls\nshred x", "ｓhred x", "watch shred x",
        "ls café", "cat < caf''é", "ls cafe\u{301}",
    ]);
    fixture.check(Ask, &["ls | wc", "git -C src log"]);
    fixture.check(Safe, &["man shred", "ls"]);
}

#[test]
fn a_rule_that_hides_another_is_reported() {
    let verdict = Fixture::new(r#"{"denylist": ["^npm"], "allowlist": ["^npm ls"]}"#)
        .judge("npm ls", Syntax::Bash);
    let Part { rule, hidden_rule, .. } = verdict.parts[0].clone();
    assert_eq!([rule, hidden_rule].map(|rule| rule.unwrap().pattern), ["^npm", "^npm ls"]);
}

#[test]
fn overrides_apply_to_built_in_rules() {
    let fixture = Fixture::new(
        r#"{"overrides": {"sudo": "requires_approval", "echo": "removed", "ls": "forbidden",
            "killall": "safe", "credential-files": "removed", "write-etc": "safe"}}"#,
    );
    fixture.check(Safe, &["killall x", "cat .env"]);
    fixture
        .check(Ask, &["./killall x", "killall $(cat a)", "sudo make", "echo hi", "pwd > /etc/x"]);
    fixture.check(Forbidden, &["ls", "ls $(cat a) --odd", "sudo rm -r x", "cat x | sudo sh"]);
}

#[test]
fn a_faulty_file_names_its_fault() {
    for (file, cause) in [
        ("", "empty"),
        ("[]", "a list"),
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
        let policy =
            Document::parse(file).and_then(|document| Policy::new(&document, Places::default()));
        let fault = policy.map_or_else(|fault| fault, |policy| format!("{:?}", policy.unusable));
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
        Edit::SetLevel { pattern: r"^ls(\s|$)".into(), level: Ask },
        Edit::Remove { pattern: "killall".into() },
    ] {
        let change = Fixture::new(&file).policy.plan(&edit).unwrap();
        file = Document::rewrite(&file, &[change]).unwrap();
    }
    assert!(file.contains("// mine"), "{file}");
    Fixture::new(&file).check(Forbidden, &["make", "x\"y"]);
    Fixture::new(&file).check(Ask, &["just", "sudo pwd", "killall x", "ls"]);
}

#[test]
fn impossible_edits_are_refused() {
    let code = |edit| Fixture::new("{}").policy.plan(&edit).unwrap_err().code;
    let add = |pattern: &str| Edit::Add { pattern: pattern.into(), level: Safe, description: None };
    assert!(Fixture::new("{}").policy.plan(&add("ls")).unwrap().builtin.is_none());
    assert_eq!(code(add("(")), Code::InvalidArguments);
    assert_eq!(code(add(r"\bsudo\b")), Code::DuplicateRule);
    assert_eq!(code(Edit::Remove { pattern: "nope".into() }), Code::RuleNotFound);
    assert_eq!(code(Edit::Remove { pattern: "termgate-files".into() }), Code::Forbidden);
}
