//! Turns the two fatal signals that a user's input can cause into a message and exit status 2.

use std::alloc::{GlobalAlloc, Layout};
use std::io::Write;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use mimalloc::MiMalloc;
use regscope_workflows::ExitStatus;

/// The size of the last allocation that failed; 0 if none has.
static FAILED_ALLOCATION_BYTES: AtomicUsize = AtomicUsize::new(0);

/// mimalloc, with a record of failures. Reading a library makes millions of small allocations on many threads, which
/// the system's allocator is slow at.
pub struct Allocator;

#[inline(always)]
fn record_failure(pointer: *mut u8, size: usize) -> *mut u8 {
    if pointer.is_null() {
        FAILED_ALLOCATION_BYTES.store(size, Ordering::Relaxed);
    }
    pointer
}

// SAFETY: each method passes its arguments to mimalloc, and returns mimalloc's result.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller upholds the trait's contract.
        record_failure(unsafe { MiMalloc.alloc(layout) }, layout.size())
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller upholds the trait's contract.
        record_failure(unsafe { MiMalloc.alloc_zeroed(layout) }, layout.size())
    }

    #[inline]
    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        // SAFETY: the caller upholds the trait's contract.
        record_failure(unsafe { MiMalloc.realloc(pointer, layout, new_size) }, new_size)
    }

    #[inline]
    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller upholds the trait's contract.
        unsafe { MiMalloc.dealloc(pointer, layout) }
    }
}

/// SIGBUS is raised by reading a mapped input that another process has truncated. Rust raises SIGABRT when an
/// allocation fails; any other abort gets the default action.
pub fn install_signal_handlers() {
    for signal in [libc::SIGBUS, libc::SIGABRT] {
        // SAFETY: the handler has the signature that `signal` expects, and makes only async-signal-safe calls.
        unsafe { libc::signal(signal, handle_signal as *const () as libc::sighandler_t) };
    }
}

extern "C" fn handle_signal(signal: libc::c_int) {
    static IS_EXITING: AtomicBool = AtomicBool::new(false);
    let mut buffer = std::io::Cursor::new([0_u8; 160]);
    let _ = match (signal, FAILED_ALLOCATION_BYTES.load(Ordering::Relaxed)) {
        (libc::SIGBUS, _) => writeln!(
            buffer,
            "error: an input file changed while it was being read: it was truncated, or its storage failed; run the command again"
        ),
        (_, 0) => {
            // SAFETY: both calls are async-signal-safe, and take no pointer.
            unsafe {
                libc::signal(signal, libc::SIG_DFL);
                libc::raise(signal);
            }
            return;
        }
        (_, size) => writeln!(
            buffer,
            "error: there is no memory for {size} bytes; use smaller inputs or buffers, or fewer --jobs"
        ),
    };
    // SAFETY: the calls are async-signal-safe, and the length is within the buffer.
    unsafe {
        // Several threads may fault at once. The first one reports.
        while IS_EXITING.swap(true, Ordering::SeqCst) {
            libc::pause();
        }
        libc::write(libc::STDERR_FILENO, buffer.get_ref().as_ptr().cast(), buffer.position() as usize);
        libc::_exit(ExitStatus::Incomplete as libc::c_int);
    }
}
