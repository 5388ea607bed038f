//! What only a headless command has: given input, leave to elevate, and a ban on operators.

use super::*;

#[test]
fn input_is_judged_by_what_reads_it() {
    let fixture = Fixture::new(r#"{"denylist": ["DROP TABLE"], "allowlist": ["^psql$"]}"#);
    let long = "# x\n".repeat(20_000);
    for (command, stdin, level) in [
        ("sh", "ls\nrm -r x\n", Forbidden),
        ("bash -s", "killall x", Forbidden),
        ("cd src && env zsh", "cat ~/.ssh/id", Forbidden),
        ("echo \"$(sh)\"", "rm -r x", Forbidden),
        (". /dev/stdin", "rm -r x", Forbidden),
        ("fish", "rm -r x", Forbidden),
        ("python3 -", "import os; os.system('rm -r x')", Forbidden),
        ("sh", &long, Forbidden),
        ("sh", "echo $(sh) $(sh)", Ask),
        ("sh < a", "rm -r x", Ask),
        ("xargs cat", "../other/.env", Ask),
        ("psql", "DROP TABLE a", Ask),
        ("psql", "SELECT 1", Safe),
        ("cat", "rm -r x", Safe),
        ("wc -l", &long, Safe),
    ] {
        let given = Circumstances { stdin: Some(stdin), ..fixture.circumstances(Syntax::Bash) };
        assert_eq!(fixture.policy.judge(command, &given, &Disk).level, level, "{command}");
    }
}

#[test]
fn elevation_lowers_only_the_sudo_rule() {
    let elevated = |fixture: &Fixture, command| {
        let given = Circumstances { allow_elevation: true, ..fixture.circumstances(Syntax::Bash) };
        fixture.policy.judge(command, &given, &Disk)
    };
    let forbids_elevation = |verdict: &Verdict| {
        let mut rules = verdict.parts.iter().filter_map(|part| part.rule.as_ref());
        rules.any(|rule| rule.level == Forbidden && rule.is_against_elevation())
    };
    let fixture = Fixture::new(r#"{"allowlist": ["^sudo"]}"#);
    for command in ["sudo ls", "doas -u x make", "env sudo true", "su -c ls"] {
        assert!(forbids_elevation(&fixture.judge(command, Syntax::Bash)), "{command}");
        assert_eq!(elevated(&fixture, command).level, Ask, "{command}");
    }
    for command in ["sudo rm -r x", "sudo -u x cp a /etc/a", "su -c reboot", "sudo sh <<< reboot"] {
        let verdict = elevated(&fixture, command);
        assert!(verdict.level == Forbidden && !forbids_elevation(&verdict), "{command}");
    }
    let insists = Fixture::new(r#"{"overrides": {"sudo": "forbidden"}}"#);
    assert_eq!(elevated(&insists, "sudo ls").level, Forbidden);
}

#[test]
fn operators_are_found_by_the_parser() {
    #[rustfmt::skip]
    let cases: &[(&str, &[&str])] = &[
        ("git commit -m 'a; b | $(c)' \"d && e\" \\; $HOME\n", &[]), ("ls # a; b", &[]), ("echo \"\\$(a)\"", &[]),
        ("a &", &["&"]), ("a & b", &["&"]), ("a; b", &[";"]), ("a\nb", &["\n"]), ("a && b || c | d", &["&&", "||", "|"]),
        ("a \"`b`\"", &["`"]), ("X=$(b) a", &["$("]), ("a \"'${b}'\"", &["${"]), ("a 2>&1", &[">"]), ("a < 'b;'", &["<"]),
        ("a > $(b)", &["$(", ">"]), ("a <(b)", &["<", "("]), ("(a)", &["("]), ("time a | b", &["|"]), ("a <<E\nb\nE", &["<"]),
        ("a 'b; c", &[";"]), ("a\rb", &["\r"]),
    ];
    for (command, wanted) in cases {
        for &syntax in BOTH {
            assert_eq!(operators(command, syntax), *wanted, "{command:?} in {syntax:?}");
        }
    }
    assert_eq!(operators("echo 'a;b'", Syntax::PowerShell), [";"]);
    assert!(operators("ls *(e:'a':)", Syntax::Zsh).contains(&"("));
}
