//! Output that never ends: the cleaner holds no more than the few lines that can still be redrawn.

use termgate::parsing::Cleaner;

use crate::Dice;
use crate::cleaner::PRINTED;

const FLOOD_BYTES: usize = 256 << 10;
const MAX_LINES: usize = 101;
/// 4,096 characters, in a vector that may have just doubled.
const BYTES_FOR_A_LINE: usize = 32 << 10;
const OTHER_BYTES: usize = 96 << 10;

pub fn check(dice: &mut Dice) {
    let opening = dice.pick(&["", "", "\x1b]", "\x1bP", "\x1b["]);
    let start = [dice.bytes(6, PRINTED), opening.into()].concat();
    let unit = [dice.bytes(6, PRINTED), dice.pick(&["x", "\n", ";"]).into()].concat();
    let read = unit.repeat(1024 / unit.len());
    // Whatever is set up on first use is not the flood's doing.
    Cleaner::default().feed(&[b'\n'; 2 * MAX_LINES]);

    let mut cleaner = Cleaner::default();
    let held = allocation_counter::measure(|| {
        cleaner.feed(&start);
        let mut passed = 0;
        while passed < FLOOD_BYTES {
            cleaner.feed(&read);
            passed += read.len().max(cleaner.take_settled().len());
        }
    });
    let (held, lines) = (held.bytes_current as usize, cleaner.live().split('\n').count());
    assert!(
        lines <= MAX_LINES && held <= OTHER_BYTES + lines * BYTES_FOR_A_LINE,
        "{held} bytes for {lines} lines, after {} and then {} again and again",
        start.escape_ascii(),
        unit.escape_ascii()
    );
}
