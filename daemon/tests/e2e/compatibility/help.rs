//! Compares two releases' `--help`, and lists what would break a script. The wording is free.

use std::collections::{BTreeMap, BTreeSet};

use regex::Regex;

/// What one command's help says.
#[derive(Default)]
struct Page {
    offers: BTreeSet<String>,
    demands: BTreeSet<String>,
}

pub fn broken(then: &str, now: &str) -> Vec<String> {
    let (mut breaks, now) = (Vec::new(), pages(now));
    for (command, old) in pages(then) {
        let Some(new) = now.get(command) else {
            breaks.push(format!("{command} is gone"));
            continue;
        };
        let (lost, gained) = (&old.offers - &new.offers, &new.demands - &old.demands);
        breaks.extend(lost.iter().map(|offer| format!("{command} has lost {offer}")));
        breaks.extend(gained.iter().map(|demand| format!("{command} now needs {demand}")));
    }
    breaks
}

/// Each page follows a line `$ COMMAND`.
fn pages(help: &str) -> BTreeMap<&str, Page> {
    let pages = help.strip_prefix("$ ").unwrap().split("\n$ ");
    pages
        .map(|text| text.split_once('\n').unwrap())
        .map(|(name, text)| (name, page(text)))
        .collect()
}

fn page(text: &str) -> Page {
    let [option, operand, note, choice] = [
        r"^ {2,6}(?:(-\w), )?(--[\w-]+)(?: (\[?)<)?",
        r"^  ([<\[])\S+[>\]]",
        // A default with a space in it is prose.
        r"\[(possible values|alias|aliases): ([^\]]+)\]|\[(default): ([^ \]]+)\]",
        r"^ {10}- ([\w-]+)",
    ]
    .map(|pattern| Regex::new(pattern).unwrap());
    let (mut page, mut subject, mut operands) = (Page::default(), String::new(), 0);
    for line in text.lines() {
        if let Some(usage) = line.strip_prefix("Usage: ") {
            let words =
                usage.split(' ').filter(|word| word.starts_with("--") || *word == "<COMMAND>");
            page.demands.extend(words.map(String::from));
        } else if let Some(found) = option.captures(line) {
            subject = found[2].into();
            page.offers
                .extend(found.get(1).map(|short| format!("{} for {subject}", short.as_str())));
            let value = found.get(3).map(|bracket| bracket.as_str());
            page.offers.extend((value != Some("")).then(|| format!("{subject} alone")));
            page.offers.extend(value.map(|_| format!("{subject} with a value")));
        } else if let Some(found) = operand.captures(line) {
            operands += 1;
            subject = format!("argument {operands}");
            page.offers.insert(subject.clone());
            page.demands.extend((&found[1] == "<").then(|| subject.clone()));
        }
        let alternative = choice.captures(line).map(|found| format!("{subject} {}", &found[1]));
        page.offers.extend(alternative);
        for (_, [kind, values]) in note.captures_iter(line).map(|found| found.extract()) {
            let kind = if kind == "default" { "by default " } else { "" };
            page.offers.extend(values.split(", ").map(|value| format!("{subject} {kind}{value}")));
        }
    }
    page
}

#[test]
fn a_stricter_command_line_is_told_from_a_looser_one() {
    let help = |body: &str| format!("$ t\n{body}\n");
    for (loose, strict, complaint) in [
        ("$ t log\n", "", "t log is gone"),
        ("      --json  Words", "", "t has lost --json alone"),
        ("  -n, --count <N>", "      --count <M>", "t has lost -n for --count"),
        ("      --live [<CASE>]", "      --live <CASE>", "t has lost --live alone"),
        ("      --live [<CASE>]", "      --live", "t has lost --live with a value"),
        ("      --tty <T>  [alias: --terminal]", "      --tty <T>", "t has lost --tty --terminal"),
        ("      --n <N>  [default: 1]", "      --n <N>", "t has lost --n by default 1"),
        (
            "  <S>  [possible values: a, b]",
            "  <S>\n          - a: Words",
            "t has lost argument 1 b",
        ),
        ("  [TTY]", "", "t has lost argument 1"),
        ("  [TTY]", "  <TTY>", "t now needs argument 1"),
        ("Usage: t [OPTIONS]", "Usage: t --host <NAME>", "t now needs --host"),
    ] {
        let (loose, strict) = (help(&format!("\n{loose}")), help(&format!("\n{strict}")));
        assert_eq!(broken(&loose, &strict), [complaint]);
        assert_eq!(broken(&strict, &loose), [""; 0]);
    }
}
