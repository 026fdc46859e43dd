//! One message a line, on standard input and output.

use std::io::{ErrorKind, Read, Write};
use std::sync::Arc;

use filedescriptor::{FileDescriptor, StdioDescriptor};
use tokio::sync::{Semaphore, mpsc, oneshot, watch};

use super::Service;
use crate::Error;
use crate::protocol::{Action, Core, Peer, RpcError, Session};
use crate::tool::Caller;

/// With this many calls unanswered, reading waits. A client that floods or stops reading cannot make memory grow.
const MAX_IN_FLIGHT: u32 = 512;
const CHUNK: usize = 64 << 10;

impl Service {
    /// Serves the client that started this process, until its input ends and every answer is written.
    ///
    /// From here on, what the program or its children print goes to stderr, and they read an empty stdin.
    pub async fn serve_stdio(&self) -> Result<(), Error> {
        let output = take_stdout()?;
        let nothing = filedescriptor::Pipe::new().map_err(unavailable)?.read;
        let input = FileDescriptor::redirect_stdio(&nothing, StdioDescriptor::Stdin).map_err(unavailable)?;
        self.serve_lines(input, output).await
    }

    /// Serves one client over any pair of blocking streams, framed as on stdio.
    pub async fn serve_lines(
        &self,
        input: impl Read + Send + 'static,
        output: impl Write + Send + 'static,
    ) -> Result<(), Error> {
        // Threads of their own: a read on the runtime's blocking pool would keep the process from ending.
        let ((chunk_sender, mut chunks), (outbox, outgoing), (finish, finished)) =
            (mpsc::channel(4), mpsc::channel(256), oneshot::channel());
        std::thread::spawn(move || read_chunks(input, &chunk_sender));
        let (text_sender, texts) = mpsc::channel(4);
        tokio::spawn(gather_lines(outgoing, text_sender, Arc::clone(&self.core)));
        std::thread::spawn(move || finish.send(write_texts(texts, output)));

        let (input_ended, closing) = watch::channel(false);
        let peer =
            Peer { caller: Caller::default(), session: Session::of_connection(), outbox: outbox.clone(), closing };
        let places = Arc::new(Semaphore::new(MAX_IN_FLIGHT as usize));
        let mut connection = Connection {
            core: Arc::clone(&self.core),
            peer,
            places,
            line: Vec::new(),
            is_skipping: false,
            is_notified: false,
        };
        let mut shutdown = self.closing.subscribe();
        // A task of the runtime, so that the calls that it spawns need not wake another thread.
        let reading = tokio::spawn(async move {
            let reading = async {
                while let Some(chunk) = chunks.recv().await {
                    connection.take(&chunk).await;
                }
                connection.take(b"\n").await;
            };
            tokio::select! {
                () = reading => {}
                () = outbox.closed() => {}
                _ = shutdown.wait_for(|is_closing| *is_closing) => {}
            }
            input_ended.send_replace(true);
        });
        reading.await.map_err(Error::new)?;
        let overdue = async {
            drop(self.closing.subscribe().wait_for(|is_closing| *is_closing).await);
            tokio::time::sleep(self.grace()).await;
        };
        let finished = tokio::select! {
            finished = finished => finished,
            () = overdue => return Ok(()),
        };
        match finished {
            Ok(Err(error)) if error.kind() != ErrorKind::BrokenPipe => {
                Err(Error::new(format!("cannot write to the client: {error}")))
            }
            _ => Ok(()),
        }
    }
}

/// The real standard output. What is printed from now on goes to stderr.
pub(crate) fn take_stdout() -> Result<FileDescriptor, Error> {
    FileDescriptor::redirect_stdio(&std::io::stderr(), StdioDescriptor::Stdout).map_err(unavailable)
}

pub(crate) fn give_back_stdout(real: &FileDescriptor) -> Result<(), Error> {
    std::io::stdout().flush()?;
    FileDescriptor::redirect_stdio(real, StdioDescriptor::Stdout).map(drop).map_err(unavailable)
}

fn unavailable(error: filedescriptor::Error) -> Error {
    Error::new(format!("cannot take over standard input or output: {error}"))
}

fn read_chunks(mut input: impl Read, chunks: &mpsc::Sender<Vec<u8>>) {
    let mut buffer = vec![0; CHUNK];
    loop {
        match input.read(&mut buffer) {
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Ok(length @ 1..) if chunks.blocking_send(buffer[..length].to_vec()).is_ok() => {}
            _ => return,
        }
    }
}

/// Joins the lines that are waiting, since waking the writer costs more than a cheap call.
/// Ends when the last call has dropped its sender.
async fn gather_lines(mut outgoing: mpsc::Receiver<String>, texts: mpsc::Sender<String>, core: Arc<Core>) {
    loop {
        let first = tokio::select! {
            biased;
            first = outgoing.recv() => first,
            () = texts.closed() => None,
        };
        let Some(first) = first else { return };
        // Lets the calls that have finished with it say so.
        tokio::task::yield_now().await;
        let mut text = String::new();
        for line in std::iter::once(first).chain(std::iter::from_fn(|| outgoing.try_recv().ok())) {
            core.trace("<--", line.as_bytes());
            text = if text.is_empty() { line } else { text + &line };
            text.push('\n');
            if text.len() >= CHUNK {
                break;
            }
        }
        let _ = texts.send(text).await;
    }
}

fn write_texts(mut texts: mpsc::Receiver<String>, mut output: impl Write) -> std::io::Result<()> {
    std::iter::from_fn(|| texts.blocking_recv())
        .try_for_each(|text| output.write_all(text.as_bytes()).and_then(|()| output.flush()))
}

struct Connection {
    core: Arc<Core>,
    peer: Peer,
    places: Arc<Semaphore>,
    /// The start of a line whose end has not come yet.
    line: Vec<u8>,
    /// Whether that line has been refused as too long.
    is_skipping: bool,
    is_notified: bool,
}

impl Connection {
    async fn take(&mut self, mut chunk: &[u8]) {
        while !chunk.is_empty() {
            let end = memchr::memchr(b'\n', chunk);
            let piece = &chunk[..end.unwrap_or(chunk.len())];
            chunk = &chunk[end.map_or(chunk.len(), |end| end + 1)..];
            let limit = self.core.limits.message_bytes;
            if !self.is_skipping && self.line.len() + piece.len() > limit {
                let start = [&std::mem::take(&mut self.line), piece].concat();
                self.is_skipping = true;
                self.send(
                    RpcError::too_large(limit).reply(id_at_start(&start).as_deref(), self.peer.session.revision).text,
                )
                .await;
            }
            match end {
                _ if self.is_skipping => self.is_skipping = end.is_none(),
                None => self.line.extend_from_slice(piece),
                Some(_) if self.line.is_empty() => self.receive(piece).await,
                Some(_) => {
                    let mut line = std::mem::take(&mut self.line);
                    line.extend_from_slice(piece);
                    self.receive(&line).await;
                }
            }
        }
    }

    async fn send(&self, line: String) {
        let _ = self.peer.outbox.send(line).await;
    }

    async fn receive(&mut self, line: &[u8]) {
        if line.trim_ascii().is_empty() {
            return;
        }
        match self.core.receive(line, &self.peer, None) {
            Action::Nothing => {}
            Action::Reply(reply) => self.send(reply.text).await,
            Action::Greet(reply, session) => {
                self.peer.session = session;
                self.send(reply.text).await;
                if self.core.can_change() && !std::mem::replace(&mut self.is_notified, true) {
                    tokio::spawn(self.core.notify_session(self.peer.clone()));
                }
            }
            Action::Work(work) => {
                let (place, outbox) = (Arc::clone(&self.places).acquire_owned().await, self.peer.outbox.clone());
                tokio::spawn(async move {
                    if let Some(reply) = work.reply.await {
                        let _ = outbox.send(reply.text).await;
                    }
                    drop(place);
                });
            }
        }
    }
}

/// The id of a message of which only the start was read, so that its sender need not wait for a time-out.
fn id_at_start(start: &[u8]) -> Option<String> {
    let head = String::from_utf8_lossy(&start[..start.len().min(512)]);
    let closed = format!("{}}}", head[..head.find("\"params\"")?].trim_end().trim_end_matches(','));
    let id = crate::json::Raw::parse(&closed, 1).ok()?.get("id")?;
    Some(id.text().to_owned())
}
