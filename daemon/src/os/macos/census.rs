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
    // ARG_MAX. The block holds the arguments, then the environment.
    let mut block = vec![0_u8; 1 << 20];
    let mut size = block.len();
    let mut name = [libc::CTL_KERN, libc::KERN_PROCARGS2, pid as c_int];
    // SAFETY: `name` has three parts, the buffer is `size` bytes long, and nothing is set.
    let failed = unsafe {
        let buffer = block.as_mut_ptr().cast();
        libc::sysctl(name.as_mut_ptr(), 3, buffer, &mut size, std::ptr::null_mut(), 0) != 0
    };
    !failed && block[..size].split(|&byte| byte == 0).any(|other| other == entry.as_bytes())
}

pub fn session(pid: u32) -> Option<u32> {
    // SAFETY: it takes a number and touches no memory of ours.
    unsafe { libc::getsid(pid as c_int) }.try_into().ok()
}
