//! The server's own listener. It uses hyper directly for what `axum::serve` lacks: limits on slow and many clients.

use std::io::ErrorKind;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::Semaphore;

use super::{Never, Service};
use crate::Error;

const BACKLOG: u32 = 4096;
const BUSY: &[u8] =
    b"HTTP/1.1 503 Service Unavailable\r\nretry-after: 1\r\nconnection: close\r\ncontent-length: 0\r\n\r\n";

/// Binds `HOST:PORT`, or a bare port on 127.0.0.1.
pub async fn listen(address: &str) -> Result<TcpListener, Error> {
    let port = address.trim_start_matches(':').parse::<u16>();
    let full =
        port.map_or_else(|_| address.trim_start_matches("http://").to_owned(), |port| format!("127.0.0.1:{port}"));
    let resolved = tokio::net::lookup_host(&full).await.ok().and_then(|found| found.min_by_key(SocketAddr::is_ipv6));
    let resolved = resolved
        .ok_or_else(|| Error::new(format!("`{address}` is no address: write it like 127.0.0.1:8080, or just 8080")))?;
    let bind = || {
        let socket = if resolved.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        // On Windows this would let two servers share a port.
        socket.set_reuseaddr(cfg!(unix))?;
        socket.bind(resolved)?;
        socket.listen(BACKLOG)
    };
    bind().map_err(|error| match error.kind() {
        ErrorKind::AddrInUse => {
            Error::new(format!("{resolved} is in use: stop what listens there, or choose another port"))
        }
        _ => Error::new(format!("cannot listen on {resolved}: {error}")),
    })
}

impl Service {
    /// Serves HTTP until [`shut_down`](Self::shut_down), and then gives calls and tasks in flight the longest call deadline to finish.
    pub async fn serve_http(&self, listener: TcpListener) -> Result<(), Error> {
        let address = listener.local_addr()?;
        self.exposure().check_address(address)?;
        tokio::spawn(Arc::new(self.clone()).accept(listener, !address.ip().is_loopback())).await.map_err(Error::new)
    }

    async fn accept(self: Arc<Self>, listener: TcpListener, is_exposed: bool) {
        let limit = u32::try_from(self.core.limits.connections).unwrap_or(u32::MAX).min(1 << 24);
        let (places, mut closing) = (Arc::new(Semaphore::new(limit as usize)), self.closing.subscribe());
        let take = |mut stream: TcpStream| match Arc::clone(&places).try_acquire_owned() {
            Ok(place) => {
                let service = Arc::clone(&self);
                tokio::spawn(async move {
                    service.converse(stream, is_exposed).await;
                    drop(place);
                });
            }
            Err(_) => {
                self.core.policy.refused("too_many_connections");
                tokio::spawn(async move { stream.write_all(BUSY).await });
            }
        };
        loop {
            let accepted = tokio::select! {
                biased;
                _ = closing.wait_for(|is_closing| *is_closing) => break,
                accepted = listener.accept() => accepted,
            };
            match accepted {
                Ok((stream, _)) => take(stream),
                // Most likely out of file descriptors, which ending connections will free.
                Err(_) => tokio::time::sleep(Duration::from_millis(50)).await,
            }
        }
        // Closing would reset the connections that wait to be accepted.
        let waiting = listener
            .into_std()
            .map(|listener| Vec::from_iter(listener.incoming().take(BACKLOG as usize).map_while(Result::ok)));
        let waiting = waiting
            .into_iter()
            .flatten()
            .map(|stream| stream.set_nonblocking(true).and_then(|()| TcpStream::from_std(stream)));
        waiting.flatten().for_each(take);
        let drained = async {
            drop(places.acquire_many(limit).await);
            self.core.tasks.closed().await;
            // In the handshake era a call goes on without its connection.
            while self.core.policy.server_gate.running() > 0 {
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
        };
        let _ = tokio::time::timeout(self.grace(), drained).await;
    }

    async fn converse(&self, stream: TcpStream, is_exposed: bool) {
        let _ = stream.set_nodelay(true);
        // A client that takes nothing of its answer must not hold that answer's memory for ever.
        #[cfg(target_os = "linux")]
        let _ = socket2::SockRef::from(&stream).set_tcp_user_timeout(Some(self.core.limits.read_timeout));
        let respond = service_fn(|request| async move {
            let response = self.respond(request.map(Body::new), is_exposed).await;
            Ok::<_, Never>(if *self.closing.borrow() {
                super::with_header(response, "connection", "close")
            } else {
                response
            })
        });
        let mut builder = http1::Builder::new();
        builder.timer(TokioTimer::new()).header_read_timeout(self.core.limits.read_timeout);
        let mut connection = std::pin::pin!(builder.serve_connection(TokioIo::new(stream), respond));
        let mut closing = self.closing.subscribe();
        // A request may be on its way down an idle connection. It gets a moment to arrive, and is then answered.
        let draining = async move {
            drop(closing.wait_for(|is_closing| *is_closing).await);
            tokio::time::sleep(Duration::from_millis(500)).await;
        };
        tokio::select! {
            biased;
            _ = connection.as_mut() => return,
            () = draining => connection.as_mut().graceful_shutdown(),
        }
        let _ = connection.await;
    }
}
