#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| termgate_fuzz::frames::check(&mut bytes.into()));
