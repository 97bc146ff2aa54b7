//! Child processes for code that may crash or hang, such as a vendor's compiler or GPU runtime.
//!
//! The parent spawns a [`Worker`] from a [`WorkerCommand`], which is any program that calls [`serve_requests`]. Each
//! request carries a [`Responder`], whose type parameter is the type of the response. A crash or a timeout fails only
//! the current request; the parent recovers by spawning another worker.
//!
//! ```no_run
//! use std::time::Duration;
//!
//! use regscope_worker::{Responder, Worker, WorkerCommand, serve_requests};
//!
//! #[derive(serde::Serialize, serde::Deserialize)]
//! enum Request {
//!     Square { value: u64, responder: Responder<u64> },
//! }
//!
//! // In the child:
//! serve_requests(|Request::Square { value, responder }| responder.respond(value * value))?;
//!
//! // In the parent:
//! let mut worker = Worker::spawn(&WorkerCommand::new("/usr/bin/program", ["square-worker"]))?;
//! let square = worker.send_request(Duration::from_secs(5), |responder| Request::Square { value: 7, responder })?;
//! assert_eq!(square, 49);
//! # Ok::<(), regscope_worker::Error>(())
//! ```
//!
//! # Protocol
//!
//! The worker's standard input is a Unix socket. It carries MessagePack values: one handshake from the parent, then one
//! response per request. Standard output and standard error go to a file, so printing cannot corrupt a message.
//!
//! # Cleanup
//!
//! A worker leads its own process group and has its own temporary directory, which is also its `TMPDIR`. Dropping the
//! [`Worker`] kills the group and removes the directory. If the parent exits without doing so, for example on SIGINT or
//! SIGKILL, the worker detects that the socket has closed and does both itself. The parent therefore needs no signal
//! handler, and this crate installs none in it.

pub mod bytes;
mod command;
mod error;
mod process;
mod protocol;
mod server;
mod watchdog;

pub use bytes::Bytes;
pub use command::WorkerCommand;
pub use error::Error;
pub use process::{Worker, create_temp_directory};
pub use protocol::{Responder, Response};
pub use server::serve_requests;
