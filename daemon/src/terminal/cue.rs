//! What the line under the cursor suggests, where the kernel cannot tell, as behind ssh.

use std::sync::LazyLock;

use regex::Regex;

use super::State;

static PASSWORD: LazyLock<Regex> = LazyLock::new(|| {
    let words = r"password|passphrase|passcode|verification code|\bpin\b|passwort|mot de passe";
    Regex::new(&format!(r"(?i)({words})[^:]{{0,200}}:$")).expect("the pattern is constant")
});

pub fn of(line: &str) -> Option<State> {
    let line = line.trim_end();
    // A REPL's prompt can be followed by code about passwords.
    if PASSWORD.is_match(line) && !line.starts_with(">") && !line.starts_with("...") {
        return Some(State::Password);
    }
    let is_progress =
        line.strip_suffix('%').is_some_and(|rest| rest.ends_with(|c: char| c.is_ascii_digit()));
    let asks = line.ends_with(['>', ':', '?', '$', '#', '%', ')', ']', '›', '❯'])
        || line == "..."
        || [">>> ", "... ", "> ", "? "].iter().any(|start| line.starts_with(start));
    (asks && !is_progress).then_some(State::WaitingForInput)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prompts_are_told_from_output() {
        for line in
            ["[sudo] password for me: ", "Enter passphrase for key '/k':", "me@host's password:"]
        {
            assert_eq!(of(line), Some(State::Password), "{line}");
        }
        for line in [">>>", "(Pdb)", "Continue? [y/N]", "me@host:~$", ">>> if password:", "..."] {
            assert_eq!(of(line), Some(State::WaitingForInput), "{line}");
        }
        for line in ["Compiling...", "Downloading 50%", "wrong password", ""] {
            assert_eq!(of(line), None, "{line}");
        }
    }
}
