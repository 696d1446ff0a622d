//! Writes a report's files on a thread of its own, so that a blocked disk cannot delay a stop.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, SyncSender, channel, sync_channel};

/// The writes that may wait for the disk. A run makes about four per federate and second.
const QUEUE_CAPACITY: usize = 16_384;

enum Request {
    Append(PathBuf, Vec<u8>),
    Replace(PathBuf, Vec<u8>),
    /// Answered with the first error since the last flush, when all earlier requests are complete.
    Flush(std::sync::mpsc::Sender<io::Result<()>>),
}

pub struct BackgroundWriter(SyncSender<Request>);

impl BackgroundWriter {
    pub fn start() -> io::Result<Self> {
        let (sender, receiver) = sync_channel(QUEUE_CAPACITY);
        let thread = std::thread::Builder::new().name("pacer-report".into());
        thread.spawn(move || serve_requests(&receiver))?;
        Ok(Self(sender))
    }

    /// Queues `bytes` for the end of the file at `path`. Never blocks.
    pub fn append_bytes(&self, path: PathBuf, bytes: Vec<u8>) -> io::Result<()> {
        self.enqueue_request(Request::Append(path, bytes))
    }

    /// Queues a [`replace_file`]. Never blocks.
    pub fn replace_bytes(&self, path: PathBuf, bytes: Vec<u8>) -> io::Result<()> {
        self.enqueue_request(Request::Replace(path, bytes))
    }

    fn enqueue_request(&self, request: Request) -> io::Result<()> {
        let create_error =
            |_| io::Error::other(format!("{QUEUE_CAPACITY} writes wait for the disk"));
        self.0.try_send(request).map_err(create_error)
    }

    /// Blocks until all queued writes are complete, and returns the first error among them.
    pub fn flush(&self) -> io::Result<()> {
        let (sender, receiver) = channel();
        self.0.send(Request::Flush(sender)).map_err(|error| io::Error::other(error.to_string()))?;
        receiver.recv().map_err(io::Error::other)?
    }
}

fn serve_requests(requests: &Receiver<Request>) {
    let mut result = Ok(());
    for request in requests {
        result = match request {
            Request::Append(path, bytes) => result.and(append_to_file(&path, &bytes)),
            Request::Replace(path, bytes) => result.and(replace_file(&path, &bytes)),
            Request::Flush(response) => {
                _ = response.send(result);
                Ok(())
            }
        };
    }
}

fn append_to_file(path: &Path, bytes: &[u8]) -> io::Result<()> {
    // Opened each time: a large rig has more logs than a process may keep open.
    let mut file = File::options().append(true).create(true).open(path)?;
    let length = file.metadata()?.len();
    // Half a line, left by a full disk, would make readers refuse the whole log.
    file.write_all(bytes).or_else(|error| file.set_len(length).and(Err(error)))
}

/// Readers see the old contents or the new, never a part.
pub fn replace_file(path: &Path, contents: &[u8]) -> io::Result<()> {
    let temp_path = path.with_added_extension("part");
    fs::write(&temp_path, contents).and_then(|()| fs::rename(&temp_path, path)).inspect_err(|_| {
        fs::remove_file(&temp_path).ok();
    })
}
