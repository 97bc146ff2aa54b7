//! The messages on a worker's socket, and their encoding.

use std::ffi::OsString;
use std::io::{self, BufReader, BufWriter, Write};
use std::marker::PhantomData;
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use rmp_serde::{decode, encode};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::Error;

/// The first message from the parent.
#[derive(Serialize, Deserialize)]
pub(crate) struct Handshake {
    /// The directory that the worker removes if the parent exits. Unlike a `PathBuf`, it serializes if it is not UTF-8.
    pub cleanup_directory: OsString,
}

/// The field of a request that declares the response type `T`, so that the compiler checks it in both processes.
#[derive(Debug, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Responder<T>(pub(crate) PhantomData<fn(T)>);

impl<T: Serialize + 'static> Responder<T> {
    pub fn respond(self, value: T) -> Response {
        Response(Box::new(move |channel| channel.send_message(&value)))
    }
}

/// The return value of a request handler, created by [`Responder::respond`].
#[must_use = "a response is sent only if the request handler returns it"]
pub struct Response(Box<SendResponse>);

type SendResponse = dyn FnOnce(&Channel) -> Result<(), Error>;

impl Response {
    pub(crate) fn send_to(self, channel: &Channel) -> Result<(), Error> {
        self.0(channel)
    }
}

/// One end of the socket. A closed peer and an expired timeout are both reported as [`Error::Io`].
#[derive(Debug)]
pub(crate) struct Channel(BufReader<UnixStream>);

impl Channel {
    pub fn new(socket: UnixStream) -> Self {
        Self(BufReader::new(socket))
    }

    /// Limits each read and write to `timeout`, so the transfer of a large message does not time out while it advances.
    pub fn set_timeout(&self, timeout: Duration) -> Result<(), Error> {
        // The socket options reject a duration of zero.
        let (socket, timeout) = (self.0.get_ref(), Some(timeout.max(Duration::from_micros(1))));
        socket.set_read_timeout(timeout).and_then(|()| socket.set_write_timeout(timeout)).map_err(Error::Io)
    }

    pub fn send_message(&self, message: &impl Serialize) -> Result<(), Error> {
        let mut writer = BufWriter::new(self.0.get_ref());
        // Field names are required by serde's `skip_serializing_if`, `flatten` and `tag`.
        let result = match encode::write_named(&mut writer, message) {
            Ok(()) => writer.flush().map_err(Error::Io),
            Err(encode::Error::InvalidValueWrite(error)) => Err(Error::Io(error.into())),
            Err(error) => Err(Error::Encode(error)),
        };
        // After an error, dropping the writer would block on the buffered bytes.
        drop(writer.into_parts());
        result
    }

    pub fn receive_message<T: DeserializeOwned>(&mut self) -> Result<T, Error> {
        decode::from_read(&mut self.0).map_err(|error| match error {
            decode::Error::InvalidMarkerRead(error) | decode::Error::InvalidDataRead(error) => Error::Io(error),
            error => Error::Decode(error),
        })
    }
}

impl AsRawFd for Channel {
    fn as_raw_fd(&self) -> RawFd {
        self.0.get_ref().as_raw_fd()
    }
}

/// Waits until the peer of `socket` has closed its end, and returns `false` if `timeout` expires first. Async-signal-safe.
pub(crate) fn wait_for_hangup(socket: RawFd, timeout: Option<Duration>) -> bool {
    let timeout_ms = timeout.map_or(-1, |timeout| timeout.as_millis().try_into().unwrap_or(libc::c_int::MAX));
    let mut descriptor = libc::pollfd { fd: socket, events: libc::POLLHUP, revents: 0 };
    // SAFETY: the pointer is to one valid `pollfd`, and the count is 1.
    while unsafe { libc::poll(&mut descriptor, 1, timeout_ms) } < 0
        && io::Error::last_os_error().kind() == io::ErrorKind::Interrupted
    {}
    descriptor.revents & libc::POLLHUP != 0
}
