//! The text of tmux's control mode: quoting what goes in, parsing what comes out.

/// One argument that tmux takes as it is. Everything with a meaning to its parser is escaped.
pub fn quote(text: &str) -> String {
    let mut quoted = String::from('"');
    for byte in text.bytes() {
        match byte {
            b' ' | b'/' | b'.' | b'-' | b'_' => quoted.push(byte.into()),
            _ if byte.is_ascii_alphanumeric() => quoted.push(byte.into()),
            _ => quoted.push_str(&format!("\\{byte:03o}")),
        }
    }
    quoted + "\""
}

/// For an argument that tmux expands as a format, where `#(…)` would run a command.
pub fn quote_format_literal(text: &str) -> String {
    let escape = |piece: &str| {
        // tmux leaves any number of them alone before a bracket, as the start of a style.
        if piece.ends_with('[') { piece.into() } else { piece.replace('#', "##") }
    };
    quote(&text.split_inclusive(|c| c != '#').map(escape).collect::<String>())
}

/// A session's or window's name as it was given. tmux reports it with `\` and `$` escaped.
pub fn unescaped_name(name: &str) -> String {
    name.split(r"\\").map(|part| part.replace(r"\$", "$")).collect::<Vec<_>>().join(r"\")
}

/// The pane and the bytes of a `%output` notification.
pub fn output(line: &[u8]) -> Option<(&[u8], &[u8])> {
    let rest = line.strip_prefix(b"%output ")?;
    let space = rest.iter().position(|&byte| byte == b' ')?;
    Some((&rest[..space], &rest[space + 1..]))
}

/// tmux writes control characters and the backslash as `\ooo`.
pub fn unescape(mut escaped: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(escaped.len());
    loop {
        escaped = match escaped {
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', rest @ ..] => {
                bytes.push((a - b'0') << 6 | (b - b'0') << 3 | (c - b'0'));
                rest
            }
            [byte, rest @ ..] => {
                bytes.push(*byte);
                rest
            }
            [] => return bytes,
        };
    }
}

/// What our commands printed, or their error, from all the lines that arrived while they ran.
///
/// Each command's answer stands between `%begin GUARD` and `%end GUARD` or `%error GUARD`. A pane
/// can show lines that look like those, so a block ends at the last line with its guard.
pub fn answer(mut lines: Vec<String>) -> Result<Vec<String>, String> {
    let mut printed = Vec::new();
    let mut next = 0;
    while let Some(line) = lines.get(next) {
        next += 1;
        let Some(guard) = line.strip_prefix("%begin ") else { continue };
        let ends = [format!("%end {guard}"), format!("%error {guard}")];
        let Some(length) = lines[next..].iter().rposition(|line| ends.contains(line)) else {
            continue;
        };
        // The flag is 0 for what we did not send, such as the person's hooks.
        let (ours, failed) = (guard.ends_with(" 1"), lines[next + length] == ends[1]);
        let body = lines[next..next + length].iter_mut().map(std::mem::take);
        match (ours, failed) {
            (true, true) => return Err(body.collect::<Vec<_>>().join("; ")),
            (true, false) => printed.extend(body),
            (false, _) => {}
        }
        next += length + 1;
    }
    Ok(printed)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<String, String> {
        answer(text.split('|').map(String::from).collect()).map(|lines| lines.join("|"))
    }

    #[test]
    fn answers_are_told_from_notifications_and_hooks() {
        let lines =
            "%window-add @1|%begin 1 5 1|a|%end 1 5 1|%begin 1 6 0|hook|%end 1 6 0|%begin 1 7 1";
        assert_eq!(parse(lines), Ok("a".into()));
        assert_eq!(parse("%begin 1 5 1|no pane|%error 1 5 1"), Err("no pane".into()));
    }

    #[test]
    fn a_pane_cannot_end_its_own_capture() {
        let forged = "%error 1 5 1|%end 1 5 1|%begin 1 6 1|x";
        assert_eq!(parse(&format!("%begin 1 5 1|{forged}|%end 1 5 1")), Ok(forged.into()));
    }

    #[test]
    fn escapes_round_trip() {
        let text = "a\\b \"$HOME\" ~ ; #{x} 日本\r\x1b";
        assert_eq!(unescape(quote(text).trim_matches('"').as_bytes()), text.as_bytes());
        assert_eq!(unescape(br"\9\01"), br"\9\01");
    }
}
