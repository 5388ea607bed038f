//! Finding one command's output and exit code: between a hook's marks, by comparing screens, and
//! in the hook's file of events.

use std::fs;

use termgate::parsing::{Channel, Cleaner, Landmark, Marks, Masker, Mode, Transcript};

use crate::Dice;
use crate::cleaner::{PRINTED, printed};
use crate::dice::Reads;

const NONCE: &str = "5f0c9e21";
/// Masking looks only so far ahead, so it may differ with the reads. It has its own tests.
const MASKED: &str = "[masked]";

pub fn check(dice: &mut Dice) {
    exit_code_is_never_guessed(dice);
    screens_give_the_output(dice);
    marks_give_the_output(dice);
}

/// Nothing that a command prints ends it early, hides its end, or lets the next prompt in.
fn marks_give_the_output(dice: &mut Dice) {
    let (reads, has_begin) = (dice.reads(), dice.flip());
    let output = printed(dice);
    if output.windows(NONCE.len()).any(|part| part == NONCE.as_bytes()) {
        return;
    }
    let begin = if has_begin { "\x1b]7713;begin\x07" } else { "" };
    let opening = [format!("$ typed\r\n{begin}").as_bytes(), &output].concat();
    let closing = [format!("\x1b]7713;end;{NONCE}\x07").into(), dice.bytes(8, PRINTED)].concat();
    let context = format!("{reads:?} of {}", opening.escape_ascii());

    let transcribe = |stream: &[u8], reads: Reads| {
        let marks = Marks { nonce: NONCE.into(), begin: has_begin };
        let mut transcript = Transcript::new(marks, Masker::default());
        reads.of(stream).for_each(|bytes| transcript.feed(bytes));
        (transcript.has_ended(), transcript.take_text().finish().text)
    };
    assert!(!transcribe(&opening, reads).0, "{context}");

    let mut cleaner = Cleaner::default();
    // The escape that starts the end mark also ends an unfinished character.
    cleaner.feed(&[&output[..], b"\x1b"].concat());
    let expected = cleaner.take_settled() + &cleaner.live();
    for reads in [Reads::WHOLE, reads] {
        let (has_ended, text) = transcribe(&[&opening[..], &closing].concat(), reads);
        assert!(has_ended, "{context}");
        assert!(text == expected || text.contains(MASKED), "{text:?} {expected:?} {context}");
    }
}

/// However the echo is broken, and however much has left the top of the scrollback.
fn screens_give_the_output(dice: &mut Dice) {
    const WORDS: &[&str] = &["ls", "$", "$ ls", " ", "a", "é", "日"];
    let lines = |dice: &mut Dice| dice.some(6, |dice| dice.line(4, WORDS));
    let found = |before: Vec<String>, echo: &str, after: &[String]| {
        let (text, lost) = Landmark::new(before, echo).output_in(after, &Masker::default());
        (text.finish().text, lost)
    };
    let joined =
        |lines: &[String]| lines.iter().map(|line| format!("{line}\n")).collect::<String>();

    // Numbered, since a screen that repeats itself can be read in more than one way.
    let older: Vec<_> =
        lines(dice).iter().zip(0..).map(|(line, at)| format!("{at}{line}")).collect();
    let prompt = dice.pick(&["$", "tools$", "日 ls>"]);
    let echo = dice.pick(&["ls", "ls -l é", "echo a a"]);
    let mut after = older[dice.below(older.len().max(1))..].to_vec();
    let (first, second) = echo.split_at(echo.floor_char_boundary(1 + dice.below(12)));
    after.push(format!("{prompt} {first}"));
    after.extend((!second.is_empty()).then(|| second.into()));
    let output = lines(dice);
    after.extend(output.clone());
    let before = [older, vec![prompt.into()]].concat();
    let (text, lost) = found(before.clone(), echo, &after);
    assert!(!lost && (text == joined(&output) || text.contains(MASKED)), "{before:?} {after:?}");

    // Of any two screens, the output is the end of the later one.
    let (before, echo, after) = (lines(dice), dice.text(4, WORDS), lines(dice));
    let (text, _) = found(before.clone(), &echo, &after);
    assert!(joined(&after).ends_with(&text) || text.contains(MASKED), "{before:?} {after:?}");
}

/// The file can be read while the hook is part of the way through a line.
fn exit_code_is_never_guessed(dice: &mut Dice) {
    const EVENTS: &[&str] = &["\n", "reading\n", "typed\n", "busy", "exit", " ", "-", "1", "\r"];
    let earlier = dice.text(6, EVENTS).replace("exit ", "exit") + "\n";
    let code = dice.below(256) as i32;
    let whole = format!("{earlier}exit {code}\n");
    let events = whole.clone() + &dice.text(8, EVENTS) + "\nexit 0\n";

    let folder = tempfile::tempdir().unwrap();
    let channel = Channel::arm(folder.path(), 1, Mode::Go).unwrap();
    let file = folder.path().join(format!("1.{}", channel.nonce));
    for length in [whole.len() - 1 - dice.below(4), whole.len(), events.len()] {
        let written = &events[..length];
        fs::write(&file, written).unwrap();
        assert_eq!(channel.exit_code(), (length >= whole.len()).then_some(code), "{written:?}");
    }
}
