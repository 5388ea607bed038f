//! Every process, and the variables it started with.

use std::ffi::c_int;

pub fn pids() -> Vec<u32> {
    // Above the kernel's limit on processes.
    let mut pids = vec![0_u32; 1 << 16];
    let size = size_of_val(pids.as_slice()) as c_int;
    // SAFETY: the buffer is `size` bytes long, and a pid is 32 bits.
    unsafe { libc::proc_listallpids(pids.as_mut_ptr().cast(), size) };
    pids.retain(|&pid| pid != 0);
    pids
}

/// `entry` is `NAME=value`. False for another user's process.
pub fn has_variable(pid: u32, entry: &str) -> bool {
    super::process::argument_block(pid).split(|&byte| byte == 0).any(|it| it == entry.as_bytes())
}
