#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| termgate_fuzz::tmux_control::check(&mut bytes.into()));
