//! The terminal that the person is at. Not standard input: `yes |` must not count as an answer.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::time::Duration;

use anyhow::Context;
use rustix::termios::{
    self, LocalModes, OptionalActions, QueueSelector, SpecialCodeIndex, Termios,
};

/// Its modes are put back when it is dropped.
pub struct Keyboard {
    pub file: File,
    original: Termios,
}

impl Keyboard {
    pub fn open() -> anyhow::Result<Self> {
        let file = File::options().read(true).write(true).open("/dev/tty");
        let file = file.context("cannot open this terminal; run the command in one")?;
        Ok(Self { original: termios::tcgetattr(&file)?, file })
    }

    pub fn say(&self, text: &str) -> anyhow::Result<()> {
        Ok((&self.file).write_all(text.as_bytes())?)
    }

    /// Takes back `question`, which was the last thing said.
    pub fn erase(&self, question: &str) -> anyhow::Result<()> {
        self.say(&format!("\r{}\x1b[J", "\x1b[A".repeat(question.matches('\n').count())))
    }

    /// What was typed before the question is no answer to it.
    pub fn ask(&self, question: &str) -> anyhow::Result<String> {
        termios::tcsetattr(&self.file, OptionalActions::Flush, &self.original)?;
        self.say(question)?;
        let mut answer = String::new();
        BufReader::new(&self.file).read_line(&mut answer)?;
        Ok(answer.trim().into())
    }

    /// One key, or `None` if there is none within `patience`. Ctrl-C is a key like any other.
    pub fn key(&self, patience: Duration) -> anyhow::Result<Option<char>> {
        let mut modes = self.original.clone();
        modes.local_modes -= LocalModes::ICANON | LocalModes::ECHO | LocalModes::ISIG;
        modes.special_codes[SpecialCodeIndex::VMIN] = 0;
        modes.special_codes[SpecialCodeIndex::VTIME] = (patience.as_millis() / 100) as u8;
        termios::tcsetattr(&self.file, OptionalActions::Now, &modes)?;
        // Several at once are a paste or an arrow key, and none of them was meant as an answer.
        let mut keys = [0; 64];
        Ok(match (&self.file).read(&mut keys)? {
            0 => None,
            1 => Some(keys[0].into()),
            _ => Some('\0'),
        })
    }

    pub fn pass_every_key(&self) -> anyhow::Result<()> {
        let mut modes = self.original.clone();
        modes.make_raw();
        Ok(termios::tcsetattr(&self.file, OptionalActions::Now, &modes)?)
    }

    /// Columns and rows.
    pub fn size(&self) -> (u16, u16) {
        let size = termios::tcgetwinsize(&self.file)
            .ok()
            .filter(|size| size.ws_col > 0 && size.ws_row > 0);
        size.map_or((80, 24), |size| (size.ws_col, size.ws_row))
    }
}

impl Drop for Keyboard {
    fn drop(&mut self) {
        let _ = termios::tcflush(&self.file, QueueSelector::IFlush);
        let _ = termios::tcsetattr(&self.file, OptionalActions::Now, &self.original);
    }
}
