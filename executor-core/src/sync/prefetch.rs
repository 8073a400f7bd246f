#![allow(unsafe_code)]

/// Asks the processor to get the cache line at `address` ready for writing.
///
/// An atomic operation waits for the stores before it, so a [queue](crate::WorkQueue) that writes to
/// lines that a worker has read pays for each miss in full unless it asks ahead. This is only a
/// hint: any address will do, and on most architectures it does nothing.
#[inline]
pub fn prefetch_for_write<T>(address: *const T) {
    #[cfg(all(target_arch = "x86_64", not(miri)))]
    // SAFETY: the instruction accesses no memory and never faults.
    unsafe {
        std::arch::asm!("prefetchw [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    let _ = address;
}

/// Asks the processor to get the cache line at `address` ready for reading.
#[inline]
pub(crate) fn prefetch<T>(address: *const T) {
    #[cfg(all(target_arch = "x86_64", not(miri)))]
    // SAFETY: the instruction accesses no memory and never faults.
    unsafe {
        std::arch::asm!("prefetcht0 [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    let _ = address;
}
