//! Checks which calls are allowed during stream capture, and the state of a stream that a host callback blocks.

use std::ffi::c_void;
use std::sync::mpsc::{Receiver, channel};

use super::CheckCase;
use crate::device::CaptureMode;
use crate::device::gpu::abi::{CAPTURE_INVALIDATED, CAPTURE_UNSUPPORTED, NOT_READY, SUCCESS};
use crate::device::gpu::api::{self, Result};
use crate::device::gpu::describe::DeviceHandle;
use crate::device::gpu::handles::{Owned, Stream};

pub fn check_forbidden_calls(device: DeviceHandle) -> Result<Vec<CheckCase>> {
    let allocate = || Owned::new(|memory| api::allocate_memory(memory, 256)).map(drop);
    let allocate_on_other_thread = || {
        let joined = std::thread::scope(|scope| scope.spawn(|| device.make_current().and_then(|()| allocate())).join());
        joined.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    };
    let mut cases = Vec::new();
    for mode in CaptureMode::ALL {
        let mode_name = mode.as_str();
        let mut try_call = |name: &str, is_allowed: bool, call: &dyn Fn(&Stream) -> Result<()>| {
            let stream = Stream::new()?;
            stream.begin_capture(mode)?;
            let call_result = call(&stream);
            let end_result = Owned::new(|graph| api::end_capture(&stream, graph));
            let (call_code, end_code) =
                if is_allowed { (SUCCESS, SUCCESS) } else { (CAPTURE_UNSUPPORTED, CAPTURE_INVALIDATED) };
            cases.push(CheckCase::check_status(format!("{mode_name}: {name}"), call_result, &[call_code]));
            cases.push(CheckCase::check_status(format!("{mode_name}: end after {name}"), end_result, &[end_code]));
            Result::Ok(())
        };
        try_call("an allocation", mode == CaptureMode::Relaxed, &|_| allocate())?;
        try_call("an allocation on another thread", mode != CaptureMode::Global, &|_| allocate_on_other_thread())?;
        try_call("synchronising the stream", false, &|stream| api::synchronize_stream(Some(stream)))?;
    }
    Ok(cases)
}

pub fn check_blocked_stream() -> Result<Vec<CheckCase>> {
    extern "C" fn wait_for_release(_: *mut Stream, _: i32, data: *mut c_void) {
        // SAFETY: `data` is the box that is passed to `add_callback` below, and the runtime calls this function once.
        _ = unsafe { Box::from_raw(data.cast::<Receiver<()>>()) }.recv();
    }
    let stream = Stream::new()?;
    let (sender, receiver) = channel::<()>();
    // SAFETY: the callback takes ownership of the box.
    unsafe { api::add_callback(&stream, wait_for_release, Box::into_raw(Box::new(receiver)).cast(), 0) }?;
    let blocked_result = api::query_stream(&stream);
    drop(sender);
    api::synchronize_stream(Some(&stream))?;
    Ok(vec![
        CheckCase::check_status("query while held", blocked_result, &[NOT_READY]),
        CheckCase::check_status("query after release", api::query_stream(&stream), &[SUCCESS]),
    ])
}
