#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| termgate_fuzz::marks::check(&mut bytes.into()));
