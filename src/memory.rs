//! Gives freed memory back after a burst. glibc would keep it for the life of the process.

pub fn release() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it touches only the allocator's own free lists, under its locks.
    unsafe {
        nix::libc::malloc_trim(0);
    }
}
