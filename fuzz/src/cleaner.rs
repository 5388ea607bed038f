//! Cleaning output: the text is the same however the bytes are split, no control character is left
//! in it, and plain text comes through whole, coloured or not.

use termgate::parsing::Cleaner;

use crate::Dice;
use crate::dice::Reads;

#[rustfmt::skip]
pub(crate) const PRINTED: &[&str] = &[
    "a", "bc", " ", "é", "日", "🙂", "\u{85}", "\t", "\r", "\n", "\r\n", "\x08", "\x07", "\x18", "\x7f", "\x1b", "\x1b\\", "\x1b[", "\x1b]",
    "\x1bP", "\x1b_", "0", "2", "99", ";", "A", "B", "C", "D", "E", "G", "H", "J", "K", "m", "\x1b[A", "\x1b[K", "\x1b[31m",
    "\x1b[?1049h", "\x1b[?1049l", "\x1b]0;", "\x1b]7713;", "\x1b]7713;begin\x07", "\x1b]7713;end;other\x07",
];

pub fn check(dice: &mut Dice) {
    let reads = dice.reads();

    let words = dice.some(30, |dice| dice.pick(&["a", " ", "é", "日", "🙂", "\t", "\n"]));
    let colour = dice.pick(&["", "\x1b[1;31m", "\x1b]0;title\x07"]);
    let shown = words.join(colour).replace('\n', "\r\n");
    assert_eq!(clean(shown.as_bytes(), reads), words.concat(), "{reads:?} of {shown:?}");

    let printed = printed(dice);
    let text = clean(&printed, Reads::WHOLE);
    assert_eq!(clean(&printed, reads), text, "{reads:?} of {}", printed.escape_ascii());
    let is_control = |c: char| c.is_control() && !"\t\n".contains(c);
    assert!(!text.contains(is_control), "{text:?} from {}", printed.escape_ascii());
}

/// At times with enough plain lines in the middle for them to be copied rather than parsed.
pub(crate) fn printed(dice: &mut Dice) -> Vec<u8> {
    let lines = dice.pick(&["", "", "", "", "", "", "é\r\n", "x\n"]).repeat(98 + dice.below(8));
    [dice.bytes(40, PRINTED), lines.into(), dice.bytes(20, PRINTED)].concat()
}

fn clean(printed: &[u8], reads: Reads) -> String {
    let mut cleaner = Cleaner::default();
    reads.of(printed).for_each(|bytes| cleaner.feed(bytes));
    cleaner.take_settled() + &cleaner.live()
}
