//! Fitting a request and its question to a terminal, so that nothing scrolls away unseen.

use unicode_width::UnicodeWidthStr;

use crate::text::wrap;

#[derive(Clone, Copy)]
pub struct Screen {
    columns: usize,
    rows: usize,
}

impl Screen {
    pub fn new((columns, rows): (u16, u16)) -> Self {
        // The last column stays free, since terminals differ on when a full row wraps.
        Self { columns: usize::from(columns).max(3) - 1, rows: rows.into() }
    }

    /// Such as `[y] allow  [n] deny `, broken only between choices.
    pub fn question(self, choices: &[impl AsRef<str>]) -> String {
        let mut rows: Vec<String> = Vec::new();
        for choice in choices.iter().map(AsRef::as_ref) {
            match rows.last_mut() {
                Some(row) if row.width() + 2 + choice.width() < self.columns => {
                    *row += &format!("  {choice}")
                }
                _ => rows.push(choice.into()),
            }
        }
        rows.join("\n") + " "
    }

    /// At least one. Each fits on the screen above any of `questions`.
    pub fn pages(self, text: &str, questions: &[&str]) -> Vec<String> {
        let kept = questions.iter().map(|question| self.rows_of(question).len()).max();
        let room = self.rows.saturating_sub(kept.unwrap_or_default()).max(1);
        self.rows_of(text).chunks(room).map(|rows| rows.join("\n") + "\n").collect()
    }

    fn rows_of(self, text: &str) -> Vec<String> {
        text.split('\n').flat_map(|line| wrap(line, self.columns)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pages_count_wrapped_rows_and_questions_break_between_choices() {
        let screen = Screen::new((21, 4));
        let question = screen.question(&["[y] allow", "[n] deny", "[q] quit"]);
        assert_eq!(question, "[y] allow  [n] deny\n[q] quit ");
        let long = "x".repeat(20);
        let pages = screen.pages(&format!("{long}y\nz"), &[&question]);
        assert_eq!(pages, [format!("{long}\ny\n"), "z\n".into()]);
    }
}
