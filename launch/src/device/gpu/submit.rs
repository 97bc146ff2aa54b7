//! Submits a job through streams and graphs.
//!
//! Every method copies each buffer to the device, runs the kernel, copies each buffer back, and then synchronizes, so
//! that no copy outlives the job's memory.

use regscope_analysis::Vendor;

use super::GpuError;
use super::abi::{self, CudaCopy, CudaCopyEndpoint, CudaKernelNode, HipKernelNode};
use super::api::{self, Result, call_with_output};
use super::handles::{Event, Graph, Node, Owned, Stream, as_dependency_ptr};
use super::job::{KernelCall, StagedJob};
use crate::device::{CaptureMode, Launch, SubmitMethod};

pub fn submit_job(job: &StagedJob, kernel: &KernelCall, method: SubmitMethod) -> Result<(), GpuError> {
    match method {
        SubmitMethod::Stream(_) => Ok(run_on_stream(job, kernel)?),
        SubmitMethod::Graph => run_explicit_graph(job, kernel),
        SubmitMethod::Capture(mode) => Ok(run_captured_graph(job, kernel, mode)?),
    }
}

/// A stream, and the events that bracket a kernel on it.
pub struct KernelTimer {
    stream: Owned<Stream>,
    start: Owned<Event>,
    end: Owned<Event>,
}

impl KernelTimer {
    pub fn new() -> Result<Self> {
        Ok(Self { stream: Stream::new()?, start: Event::new()?, end: Event::new()? })
    }

    /// Restores the job's inputs first: a kernel's output need not be a valid input.
    pub fn measure_seconds(&self, job: &StagedJob, kernel: &KernelCall) -> Result<f64> {
        let stream = Some(&*self.stream);
        enqueue_uploads(job, &[&self.stream])?;
        // Without this, some samples include the switch from the copy engine to the compute engine.
        api::synchronize_stream(stream)?;
        api::record_event(&self.start, stream)?;
        kernel.enqueue_kernel(stream)?;
        api::record_event(&self.end, stream)?;
        api::synchronize_stream(stream)?;
        let milliseconds = call_with_output(|elapsed| api::get_elapsed_time(elapsed, &self.start, &self.end))?;
        Ok(f64::from(milliseconds) / 1000.0)
    }
}

/// Distributes the uploads over `streams`, round-robin.
fn enqueue_uploads(job: &StagedJob, streams: &[&Stream]) -> Result<()> {
    job.iter_nonempty_buffers().zip(streams.iter().cycle()).try_for_each(|(buffer, stream)| {
        // SAFETY: both ranges are `size` bytes long, and the caller synchronizes before the job is dropped.
        unsafe { api::copy_to_device_async(buffer.get_device_pointer(), buffer.host, buffer.size, stream) }
    })
}

fn enqueue_kernel_and_downloads(job: &StagedJob, kernel: &KernelCall, stream: &Stream) -> Result<()> {
    kernel.enqueue_kernel(Some(stream))?;
    job.iter_nonempty_buffers().try_for_each(|buffer| {
        // SAFETY: both ranges are `size` bytes long, and the caller synchronizes before the job is dropped.
        unsafe { api::copy_to_host_async(buffer.host, buffer.get_device_pointer(), buffer.size, stream) }
    })
}

fn run_on_stream(job: &StagedJob, kernel: &KernelCall) -> Result<()> {
    let stream = Stream::new()?;
    let enqueued = enqueue_uploads(job, &[&stream]).and_then(|()| enqueue_kernel_and_downloads(job, kernel, &stream));
    enqueued.and(api::synchronize_stream(Some(&stream)))
}

fn run_captured_graph(job: &StagedJob, kernel: &KernelCall, mode: CaptureMode) -> Result<()> {
    let (origin, forked) = (Stream::new()?, Stream::new()?);
    origin.begin_capture(mode)?;
    let _fork_event = forked.wait_for_stream(&origin)?;
    enqueue_uploads(job, &[&forked, &origin])?;
    let _join_event = origin.wait_for_stream(&forked)?;
    enqueue_kernel_and_downloads(job, kernel, &origin)?;
    run_graph(&*Owned::new(|graph| api::end_capture(&origin, graph))?)
}

fn run_explicit_graph(job: &StagedJob, kernel: &KernelCall) -> Result<(), GpuError> {
    let graph = Graph::new()?;
    let uploads = job
        .iter_nonempty_buffers()
        .map(|buffer| add_copy_node(&graph, &[], buffer.get_device_pointer(), buffer.host, buffer.size));
    let uploads: Vec<Node> = uploads.collect::<Result<_>>()?;
    let kernel_node = add_kernel_node(&graph, &uploads, kernel)?;
    for buffer in job.iter_nonempty_buffers() {
        add_copy_node(&graph, &[kernel_node], buffer.host, buffer.get_device_pointer(), buffer.size)?;
    }
    check_root_nodes(&graph, if uploads.is_empty() { vec![kernel_node] } else { uploads })?;
    Ok(run_graph(&graph)?)
}

fn check_root_nodes(graph: &Graph, mut expected: Vec<Node>) -> Result<(), GpuError> {
    let mut roots = vec![Node::default(); graph.get_root_nodes(None)?];
    graph.get_root_nodes(Some(&mut roots))?;
    expected.sort();
    roots.sort();
    match roots == expected {
        true => Ok(()),
        false => Err(GpuError::RootNodeMismatch { root_count: roots.len(), expected_count: expected.len() }),
    }
}

fn run_graph(graph: &Graph) -> Result<()> {
    let (executable, stream) = (Owned::new(|executable| api::instantiate_graph(executable, graph, 0))?, Stream::new()?);
    // SAFETY: the graph accesses the memory of the caller's job, which outlives the synchronization.
    unsafe { api::launch_graph(&executable, &stream) }?;
    api::synchronize_stream(Some(&stream))
}

fn add_copy_node(
    graph: &Graph,
    dependencies: &[Node],
    destination: *mut u8,
    source: *const u8,
    size: usize,
) -> Result<Node> {
    let (nodes, count) = (as_dependency_ptr(dependencies), dependencies.len());
    let kind = abi::COPY_BY_ADDRESS;
    let to_endpoint = |address| CudaCopyEndpoint { memory_type: kind, address, ..CudaCopyEndpoint::default() };
    // SAFETY: `nodes` has `count` nodes of this graph, and the addresses are the two ranges of a staged buffer.
    call_with_output(|node| unsafe {
        match api::get_vendor() {
            Vendor::Amd => api::hip_add_copy_node(node, graph, nodes, count, destination, source, size, kind),
            Vendor::Nvidia => {
                let (source, destination) = (to_endpoint(source as usize), to_endpoint(destination as usize));
                let copy = CudaCopy { source, destination, extent: [size, 1, 1] };
                api::cuda_add_copy_node(node, graph, nodes, count, &copy, call_with_output(api::cuda_get_context)?)
            }
        }
    })
}

fn add_kernel_node(graph: &Graph, dependencies: &[Node], kernel: &KernelCall) -> Result<Node> {
    let (nodes, count) = (as_dependency_ptr(dependencies), dependencies.len());
    let Launch { grid, block, dynamic_lds_bytes: shared_bytes, .. } = *kernel.launch;
    let function = std::ptr::from_ref(kernel.function).cast();
    let (parameters, extra) = (kernel.parameters.as_ptr(), std::ptr::null_mut());
    // SAFETY: `nodes` has `count` nodes of this graph, and the arguments are those of `KernelCall::enqueue_kernel`.
    call_with_output(|node| unsafe {
        match api::get_vendor() {
            Vendor::Amd => {
                let kernel = HipKernelNode { function, grid, block, shared_bytes, parameters, extra };
                api::hip_add_kernel_node(node, graph, nodes, count, &kernel)
            }
            Vendor::Nvidia => {
                let kernel = CudaKernelNode { function, grid, block, shared_bytes, parameters, extra };
                api::cuda_add_kernel_node(node, graph, nodes, count, &kernel)
            }
        }
    })
}
