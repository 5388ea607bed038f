//! Dialogs, through zenity. It reads markup in its labels, so they are constants, or escaped.

use std::io;
use std::process::Stdio;

use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use crate::os::dialog::{Pressed, Sheet};

const ONCE: &str = "Allow once";
const LONGER: &str = "Keep allowing…";
const WITH_REASON: &str = "Deny because…";

/// zenity is a program of its own.
pub fn draw() -> anyhow::Result<()> {
    anyhow::bail!("only macOS draws its dialogs itself")
}

pub async fn show(sheet: &Sheet) -> io::Result<Pressed> {
    let title = format!("--title=termgate: {}", sheet.title);
    let height = format!("--height={}", (90 + 23 * sheet.text.lines().count()).min(640));
    // OK is the button that Return presses, so OK denies.
    let mut page = vec![
        "--text-info",
        &title,
        "--filename=/dev/stdin",
        "--font=monospace 10",
        "--width=720",
        &height,
    ];
    page.extend(["--ok-label=Deny", "--cancel-label=Later"]);
    for (button, is_offered) in
        [(WITH_REASON, sheet.takes_reason), (LONGER, !sheet.choices.is_empty()), (ONCE, true)]
    {
        page.extend(is_offered.then_some(["--extra-button", button]).into_iter().flatten());
    }
    loop {
        let answer = match zenity(&page, &sheet.text).await? {
            (true, _) => Some(Pressed::Deny(None)),
            (_, button) if button == ONCE => Some(Pressed::Allow(None)),
            (_, button) if button == LONGER => choose(&title, sheet).await?,
            (_, button) if button == WITH_REASON => {
                let entry = [
                    "--entry",
                    &title,
                    "--text=Tell the agent why",
                    "--ok-label=Deny",
                    "--cancel-label=Back",
                ];
                let (denied, reason) = zenity(&entry, "").await?;
                denied.then_some(Pressed::Deny(Some(reason)))
            }
            _ => Some(Pressed::Later),
        };
        if let Some(answer) = answer {
            return Ok(answer);
        }
    }
}

/// Nothing is chosen at first, so a stray Return only goes back.
async fn choose(title: &str, Sheet { choices, scopes, .. }: &Sheet) -> io::Result<Option<Pressed>> {
    let rows: Vec<[String; 3]> = choices
        .iter()
        .enumerate()
        .map(|(at, choice)| ["FALSE".into(), at.to_string(), choice.clone()])
        .collect();
    let height = format!("--height={}", 120 + 17 * scopes.lines().count() + 26 * rows.len());
    let text =
        format!("--text=Allow this request, and for a while:\n\n<tt>{}</tt>", escaped(scopes));
    let mut list = vec!["--list", "--radiolist", title, &text, "--width=720", &height];
    list.extend([
        "--column=a",
        "--column=b",
        "--column=c",
        "--hide-header",
        "--hide-column=2",
        "--print-column=2",
    ]);
    list.extend(["--ok-label=Allow", "--cancel-label=Back", "--"]);
    list.extend(rows.iter().flatten().map(String::as_str));
    let (allowed, index) = zenity(&list, "").await?;
    Ok(index.parse().ok().filter(|_| allowed).map(|index| Pressed::Allow(Some(index))))
}

/// zenity reads a label for backslash escapes, and then for markup.
fn escaped(text: &str) -> String {
    super::without_markup(&text.replace('\\', r"\\"))
}

/// Whether OK was pressed, and what it printed.
async fn zenity(arguments: &[&str], input: &str) -> io::Result<(bool, String)> {
    let mut command = Command::new("zenity");
    command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    // Without a UTF-8 locale it rejects any argument that is not ASCII.
    command.env("LC_ALL", super::UTF8_LOCALE).kill_on_drop(true);
    // A scroll bar that hides itself would hide that there is more to read.
    command.env("GTK_OVERLAY_SCROLLING", "0");
    let mut child = command
        .spawn()
        .map_err(|error| io::Error::other(format!("cannot run zenity ({error}); install it")))?;
    if let Some(mut stdin) = child.stdin.take() {
        stdin.write_all(input.as_bytes()).await?;
    }
    let output = child.wait_with_output().await?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    if !matches!(output.status.code(), Some(0 | 1)) || complaint.contains("open display") {
        return Err(io::Error::other(format!("zenity failed: {}", complaint.trim())));
    }
    Ok((output.status.success(), String::from_utf8_lossy(&output.stdout).trim_end().into()))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_label_stays_text() {
        assert_eq!(super::escaped(r"<b>\074&lt;"), r"&lt;b&gt;\\074&amp;lt;");
    }
}
