//! The requests that a GPU worker serves, and its main loop.

use std::borrow::Cow;
use std::path::PathBuf;

use regscope_analysis::Vendor;
use regscope_worker::{Bytes, Responder, Response};
use serde::{Deserialize, Serialize};

use super::checks::resources::{DriverResources, ResourceQuery};
use super::session::Session;
use super::{CheckCase, CheckGroup, GpuError, api, describe};
use crate::device::{DeviceAddress, DeviceInfo, HostMemory, Job, Launch, ModuleId, SubmitMethod, Variable};

pub type ResultResponder<T> = Responder<Result<T, GpuError>>;

#[derive(Serialize, Deserialize)]
pub enum Request<'a> {
    /// The first request. Loads the first of `libraries` that exists.
    OpenRuntime {
        vendor: Vendor,
        libraries: Vec<PathBuf>,
        responder: ResultResponder<()>,
    },
    DescribeDevices {
        responder: ResultResponder<Vec<DeviceInfo>>,
    },
    CreateSession {
        ordinal: i32,
        responder: ResultResponder<()>,
    },
    /// Valid between `CreateSession` and `DestroySession`.
    Session(SessionRequest<'a>),
    DestroySession {
        responder: Responder<()>,
    },
}

#[derive(Serialize, Deserialize)]
pub enum SessionRequest<'a> {
    LoadModule {
        #[serde(with = "regscope_worker::bytes")]
        code: Cow<'a, [u8]>,
        responder: ResultResponder<ModuleId>,
    },
    FindVariable {
        module: ModuleId,
        symbol: String,
        responder: ResultResponder<Variable>,
    },
    Allocate {
        name: String,
        size: usize,
        responder: ResultResponder<DeviceAddress>,
    },
    Free {
        address: DeviceAddress,
        responder: ResultResponder<()>,
    },
    CopyToDevice {
        address: DeviceAddress,
        #[serde(with = "regscope_worker::bytes")]
        bytes: Cow<'a, [u8]>,
        responder: ResultResponder<()>,
    },
    CopyToHost {
        address: DeviceAddress,
        size: usize,
        responder: ResultResponder<Bytes>,
    },
    Launch {
        launch: Launch,
        responder: ResultResponder<()>,
    },
    /// Prepares the jobs of the next `SubmitJobs` or `TimeJob`, so that their timeout excludes pinning memory.
    StageJobs {
        jobs: Cow<'a, [Job<'a>]>,
        host_memory: HostMemory,
        responder: ResultResponder<()>,
    },
    SubmitJobs {
        method: SubmitMethod,
        responder: ResultResponder<Vec<Result<Vec<Bytes>, GpuError>>>,
    },
    /// Returns the kernel time of one launch, in seconds.
    TimeJob {
        responder: ResultResponder<f64>,
    },
    RunChecks {
        group: CheckGroup,
        responder: ResultResponder<Vec<CheckCase>>,
    },
    QueryResources {
        query: ResourceQuery,
        responder: ResultResponder<Vec<DriverResources>>,
    },
}

/// The main function of a GPU worker process. Returns only on error.
pub fn run_worker() -> Result<(), regscope_worker::Error> {
    let mut session = None;
    regscope_worker::serve_requests(|request: Request| match request {
        Request::OpenRuntime { vendor, libraries, responder } => responder.respond(open_runtime(vendor, &libraries)),
        Request::DescribeDevices { responder } => responder.respond(describe::describe_devices().map_err(Into::into)),
        Request::CreateSession { ordinal, responder } => {
            responder.respond(Session::new(ordinal).map(|created| session = Some(created)))
        }
        Request::Session(request) => {
            handle_session_request(session.as_mut().expect("the parent creates a session first"), request)
        }
        Request::DestroySession { responder } => {
            session = None;
            responder.respond(())
        }
    })
}

fn open_runtime(vendor: Vendor, libraries: &[PathBuf]) -> Result<(), GpuError> {
    api::load_runtime(vendor, libraries)?;
    api::initialize_runtime(0).map_err(|cause| GpuError::Initialization { vendor, cause })
}

fn handle_session_request(session: &mut Session, request: SessionRequest) -> Response {
    use SessionRequest::*;
    match request {
        LoadModule { code, responder } => responder.respond(session.load_module(&code)),
        FindVariable { module, symbol, responder } => responder.respond(session.find_variable(module, &symbol)),
        Allocate { name, size, responder } => responder.respond(session.memory.allocate_buffer(name, size)),
        Free { address, responder } => responder.respond(session.memory.free_buffer(address)),
        CopyToDevice { address, bytes, responder } => responder.respond(session.memory.write_bytes(address, &bytes)),
        CopyToHost { address, size, responder } => {
            responder.respond(session.memory.read_bytes(address, size).map(Bytes))
        }
        Launch { launch, responder } => responder.respond(session.launch_kernel(&launch)),
        StageJobs { jobs, host_memory, responder } => {
            responder.respond(session.stage_jobs(jobs.into_owned(), host_memory))
        }
        SubmitJobs { method, responder } => responder.respond(Ok(session.submit_jobs(method))),
        TimeJob { responder } => responder.respond(session.time_job()),
        RunChecks { group, responder } => responder.respond(group.run_cases(session.device)),
        QueryResources { query, responder } => responder.respond(query.execute_query()),
    }
}
