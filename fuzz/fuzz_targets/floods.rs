#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| termgate_fuzz::floods::check(&mut bytes.into()));
