//! A REST server that records what it gets, and can misbehave in ways that a real HTTP library would not allow.

use std::sync::{Arc, Mutex};

use mcp_runtime::{Client, Tool, Upstream};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

#[derive(Clone, Debug)]
pub struct Received {
    pub method: String,
    pub target: String,
    pub headers: Vec<(String, String)>,
    pub body: String,
}

impl Received {
    pub fn line(&self) -> String {
        format!("{} {}", self.method, self.target)
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find_map(|(known, value)| (known == name).then_some(value.as_str()))
    }

    pub fn query(&self, name: &str) -> Option<&str> {
        self.target.split_once('?')?.1.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
    }
}

#[derive(Clone)]
pub enum Reply {
    Whole(Vec<u8>),
    /// These bytes, and then the connection is closed.
    HangUp(Vec<u8>),
    /// These bytes, and then nothing until the client goes.
    Stall(Vec<u8>),
}

pub fn reply(status: u16, headers: &[(&str, &str)], body: impl AsRef<[u8]>) -> Reply {
    let headers: String = headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let head = format!("HTTP/1.1 {status} X\r\n{headers}content-length: {}\r\n\r\n", body.as_ref().len());
    Reply::Whole([head.as_bytes(), body.as_ref()].concat())
}

pub fn ok(body: &str) -> Reply {
    reply(200, &[("content-type", "application/json")], body)
}

type Respond = dyn Fn(&Received, usize) -> Reply + Send + Sync;

#[derive(Clone)]
pub struct Mock {
    pub url: String,
    received: Arc<Mutex<Vec<Received>>>,
    /// Gains a permit whenever a client leaves a stalled reply.
    pub abandoned: Arc<tokio::sync::Semaphore>,
}

impl Mock {
    /// `respond` also gets the number of earlier requests.
    pub async fn with(respond: impl Fn(&Received, usize) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let mock = Self { url, received: Arc::default(), abandoned: Arc::new(tokio::sync::Semaphore::new(0)) };
        let (serving, respond): (_, Arc<Respond>) = (mock.clone(), Arc::new(respond));
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(serving.clone().converse(stream, Arc::clone(&respond)));
            }
        });
        mock
    }

    /// The last reply repeats.
    pub async fn playing(replies: Vec<Reply>) -> Self {
        Self::with(move |_, earlier| replies[earlier.min(replies.len() - 1)].clone()).await
    }

    pub async fn answering(body: &str) -> Self {
        Self::playing(vec![ok(body)]).await
    }

    async fn converse(self, stream: TcpStream, respond: Arc<Respond>) -> Option<()> {
        let mut stream = BufReader::new(stream);
        loop {
            let mut head = String::new();
            while !head.ends_with("\r\n\r\n") {
                stream.read_line(&mut head).await.ok().filter(|length| *length > 0)?;
            }
            let mut words = head.split(' ').map(String::from);
            let headers = head
                .lines()
                .skip(1)
                .filter_map(|line| line.split_once(": "))
                .map(|(name, value)| (name.into(), value.into()));
            let mut request = Received {
                method: words.next()?,
                target: words.next()?,
                headers: headers.collect(),
                body: String::new(),
            };
            let mut body = vec![0; request.header("content-length").map_or(0, |length| length.parse().unwrap())];
            stream.read_exact(&mut body).await.ok()?;
            request.body = String::from_utf8_lossy(&body).into();
            let earlier = {
                let mut received = self.received.lock().unwrap();
                received.push(request.clone());
                received.len() - 1
            };
            match respond(&request, earlier) {
                Reply::Whole(bytes) => stream.write_all(&bytes).await.ok()?,
                Reply::HangUp(bytes) => return stream.write_all(&bytes).await.ok(),
                Reply::Stall(bytes) => {
                    stream.write_all(&bytes).await.ok()?;
                    let _ = stream.read(&mut [0]).await;
                    self.abandoned.add_permits(1);
                    return None;
                }
            }
        }
    }

    pub fn received(&self) -> Vec<Received> {
        self.received.lock().unwrap().clone()
    }

    pub fn last(&self) -> Received {
        self.received.lock().unwrap().last().expect("no request came").clone()
    }

    pub fn count(&self) -> usize {
        self.received.lock().unwrap().len()
    }

    pub fn upstream(&self) -> Upstream {
        Upstream::new(&self.url).unwrap()
    }

    pub fn client(&self, tools: Vec<Tool>) -> Client {
        forwarding(self.upstream(), tools)
    }
}

pub fn forwarding(upstream: Upstream, tools: Vec<Tool>) -> Client {
    super::server().forward(upstream, tools).start().unwrap().client()
}
