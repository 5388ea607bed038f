//! tmux's control mode, against a model of what tmux writes and reads.

use std::path::Path;

use termgate::parsing::listener::{Heard, Listener};
use termgate::parsing::{Format, protocol};

use crate::Dice;

#[rustfmt::skip]
const SCRAPS: &[&str] = &[
    " ", "\n", "\r", "\x1b", "\\", "\\134", "\\4", "0", "1", "7", "\"", "'", ";", "$", "~", "#", "#(", "#{", "[", "}", "é", "a",
    "%output ", "%1 ", "%begin ", "%end ", "%error ", "9 9 1",
];

pub fn check(dice: &mut Dice) {
    arguments_stay_text(&dice.text(20, SCRAPS));
    output_comes_back(&dice.bytes(30, SCRAPS));
    each_answer_reaches_its_asker(dice);
    notifications_come_whole(dice);
    panes_are_listed(dice);

    let name = dice.text(10, SCRAPS);
    assert_eq!(protocol::unescaped_name(&name.replace('\\', r"\\").replace('$', r"\$")), name);

    // Whatever arrives, an answer holds nothing that did not.
    let lines: Vec<String> = dice.text(60, SCRAPS).split('\n').map(String::from).collect();
    let mut rest = lines.iter();
    for line in protocol::answer(lines.clone()).unwrap_or_default() {
        assert!(rest.any(|arrived| *arrived == line), "{lines:?}");
    }
}

fn arguments_stay_text(text: &str) {
    let unquote = |quoted: String| {
        let inside = quoted.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap();
        assert!(!inside.contains(|c: char| c.is_control() || "\"$~#".contains(c)), "{quoted}");
        String::from_utf8(protocol::unescape(inside.as_bytes()).to_vec()).unwrap()
    };
    assert_eq!(unquote(protocol::quote(text)), text);
    assert_eq!(expand(&unquote(protocol::quote_format_literal(text))), text);
}

/// As tmux expands a format that has no variable and no command in it.
fn expand(format: &str) -> String {
    let piece = |piece: &str| {
        let rest = piece.trim_start_matches('#');
        let hashes = piece.len() - rest.len();
        if rest == "[" {
            return piece.into();
        }
        assert!(hashes.is_multiple_of(2), "tmux would expand {piece} in {format:?}");
        "#".repeat(hashes / 2) + rest
    };
    format.split_inclusive(|c| c != '#').map(piece).collect()
}

fn output_comes_back(printed: &[u8]) {
    let escape = |&byte: &u8| match byte {
        ..b' ' | b'\\' => format!("\\{byte:03o}").into_bytes(),
        _ => vec![byte],
    };
    let line: Vec<u8> =
        b"%output %7 ".iter().copied().chain(printed.iter().flat_map(escape)).collect();
    let (pane, escaped) = protocol::output(&line).unwrap();
    assert_eq!((pane, &protocol::unescape(escaped)[..]), (&b"%7"[..], printed));
    assert!(protocol::unescape(printed).len() <= printed.len());
}

/// However the bytes are cut into reads.
fn each_answer_reaches_its_asker(dice: &mut Dice) {
    let (mut listener, mut text, mut expected) = (Listener::new(false), String::new(), Vec::new());
    for asker in 0..dice.below(4) {
        let (lines, answer) = blocks(dice);
        let word = listener.expect(asker);
        text += &format!("{}\n{word}\n%end 100 99 1\n", lines.join("\n"));
        expected.push((asker, answer));
    }
    let mut answers = Vec::new();
    for piece in text.as_bytes().chunks(1 + dice.below(200)) {
        listener.hear(piece, |heard| match heard {
            Heard::Answer(asker, answer) => answers.push((asker, answer)),
            Heard::Notification(_) => panic!("a pane's text passed for a notification: {text:?}"),
        });
    }
    assert_eq!(answers, expected, "{text:?}");
}

fn notifications_come_whole(dice: &mut Dice) {
    let (mut listener, mut told) = (Listener::<()>::new(true), Vec::new());
    let bytes = dice.bytes(60, SCRAPS);
    for piece in bytes.chunks(1 + dice.below(20)) {
        listener.hear(piece, |heard| match heard {
            Heard::Notification(line) => told.push(line.to_vec()),
            Heard::Answer(..) => panic!("nobody asked: {bytes:?}"),
        });
    }
    let lines =
        bytes.split_inclusive(|&byte| byte == b'\n').filter_map(|it| it.strip_suffix(b"\n"));
    assert_eq!(told, Vec::from_iter(lines.filter(|line| line.starts_with(b"%"))));
}

/// What tmux writes for one line of commands, and what that means. A pane may show any line, even
/// the guard of the block that captures it or of a later one.
fn blocks(dice: &mut Dice) -> (Vec<String>, Result<Vec<String>, String>) {
    let (mut lines, mut expected) = (Vec::new(), Ok(Vec::new()));
    for number in 0..dice.below(5) {
        let (is_ours, fails) = (dice.below(4) < 3, dice.below(6) == 5);
        let guard = format!("100 {number} {}", u8::from(is_ours));
        let body = dice.some(5, |dice| match dice.pick(&["", "", "%begin", "%end", "%error"]) {
            "" => dice.line(6, SCRAPS).replace("100 ", ""),
            word => format!("{word} 100 {} 1", number + dice.below(2)),
        });
        lines.extend(dice.flip().then(|| "%window-add @1".into()));
        lines.push(format!("%begin {guard}"));
        lines.extend(body.clone());
        lines.push(format!("{} {guard}", if fails { "%error" } else { "%end" }));
        match &mut expected {
            Ok(_) if is_ours && fails => expected = Err(body.join("; ")),
            Ok(printed) if is_ours => printed.extend(body),
            _ => {}
        }
    }
    // The command that follows each of ours has begun.
    lines.push("%begin 100 99 1".into());
    (lines, expected)
}

/// No name or title can pass for another field, or for another pane.
fn panes_are_listed(dice: &mut Dice) {
    let format = Format::new();
    let argument = format.argument();
    let template = argument.strip_prefix("-F '").and_then(|rest| rest.strip_suffix('\'')).unwrap();
    let (mut listing, mut expected) = (String::new(), Vec::new());
    for number in 1..=dice.below(4) {
        let [session, window, title] = [(); 3].map(|()| dice.text(6, SCRAPS));
        let (tty, is_dead) = (format!("/dev/pts/{number}"), dice.below(4) == 3);
        for piece in template.split_inclusive('}') {
            let (literal, field) = piece.split_once("#{").unwrap_or((piece, ""));
            listing += literal;
            listing += &match field.trim_end_matches('}') {
                "" => String::new(),
                "pane_id" => format!("%{number}"),
                "window_id" => format!("@{number}"),
                "session_id" => format!("${number}"),
                "pane_tty" => tty.clone(),
                "pane_dead" => u8::from(is_dead).to_string(),
                "session_name" => session.clone(),
                "window_name" => window.clone(),
                "pane_title" => title.clone(),
                "@mcp_enabled" => String::new(),
                _ => number.to_string(),
            };
        }
        listing += "\n";
        if !is_dead {
            expected.push((tty, number as u32, window, title.trim_end_matches('\n').to_owned()));
        }
    }
    let lines: Vec<String> = listing.split_terminator('\n').map(String::from).collect();
    let listed = format.parse(Path::new("/tmp/default"), &lines).into_iter().map(|(tab, _)| {
        assert!(!tab.tagged, "{listing:?}");
        (tab.tty.to_string(), tab.pid, tab.window_name, tab.title)
    });
    assert_eq!(listed.collect::<Vec<_>>(), expected, "{listing:?}");
}
