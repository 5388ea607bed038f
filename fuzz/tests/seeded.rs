//! Each fuzz target, on seeded bytes.

#![allow(clippy::unwrap_used)]

use termgate_fuzz::Dice;

/// `TERMGATE_SEED` and `TERMGATE_ROUNDS` choose another or a longer run.
fn run(check: fn(&mut Dice), rounds: u64) {
    let number = |name| std::env::var(name).ok().map(|text| text.parse::<u64>().unwrap());
    let first = number("TERMGATE_SEED").unwrap_or(1);
    for seed in (first..).take(number("TERMGATE_ROUNDS").unwrap_or(rounds) as usize) {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut bytes = vec![0; rng.usize(..400)];
        rng.fill(&mut bytes);
        let outcome = std::panic::catch_unwind(|| check(&mut bytes[..].into()));
        assert!(outcome.is_ok(), "to repeat it: TERMGATE_SEED={seed} TERMGATE_ROUNDS=1");
    }
}

macro_rules! seeded {
    ($($target:ident: $rounds:literal),*) => {
        $(#[test] fn $target() { run(termgate_fuzz::$target::check, $rounds) })*
    };
}

seeded!(cleaner: 2000, floods: 60, frames: 2000, judge: 1000, marks: 500, stdio: 1000, tmux_control: 2000);
