//! The store in Redis 6.2 or later, or Valkey. Every key expires.

use std::sync::Mutex;
use std::time::Duration;

use bytes::Bytes;
use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, Client, FromRedisValue, Pipeline, RedisError, pipe};
use tokio::time::Instant;

use super::Section;
use crate::text::note;
use crate::tool::{ErrorKind, ToolError};
use crate::{Error, lock};

const PATIENCE: Duration = Duration::from_secs(2);
/// After a time-out nothing is tried for this long, so that a silent Redis does not slow every call.
const REST: Duration = Duration::from_secs(2);

pub(super) struct Redis {
    client: Client,
    prefix: String,
    connection: tokio::sync::Mutex<Option<MultiplexedConnection>>,
    /// Set while it is away.
    next_try: Mutex<Option<Instant>>,
}

impl Redis {
    pub fn new(url: &str, namespace: &str) -> Result<Self, Error> {
        // The URL may hold a password.
        let client = Client::open(url)
            .map_err(|_| Error::new("the store is no Redis URL: write it like redis://127.0.0.1:6379"))?;
        Ok(Self {
            client,
            prefix: format!("rest2mcp:{namespace}"),
            connection: Default::default(),
            next_try: Mutex::default(),
        })
    }

    pub async fn put(&self, section: Section, key: &str, value: &[u8], life: Duration) -> Result<(), ToolError> {
        self.run(pipe().cmd("SET").arg(self.key(section, key)).arg(value).arg("PX").arg(milliseconds(life)).ignore())
            .await
    }

    pub async fn read(&self, command: &str, section: Section, key: &str) -> Result<Option<Bytes>, ToolError> {
        let (value,): (Option<Vec<u8>>,) = self.run(pipe().cmd(command).arg(self.key(section, key))).await?;
        Ok(value.map(Bytes::from))
    }

    pub async fn count(&self, key: &str, window: Duration) -> Result<(u32, Duration), ToolError> {
        let (key, mut commands) = (format!("{}:counts:{key}", self.prefix), pipe());
        commands.atomic().cmd("SET").arg(&key).arg(0).arg("NX").arg("PX").arg(milliseconds(window)).ignore();
        let (count, left): (u32, i64) = self.run(commands.cmd("INCR").arg(&key).cmd("PTTL").arg(&key)).await?;
        Ok((count, u64::try_from(left).map_or(window, Duration::from_millis)))
    }

    fn key(&self, section: Section, key: &str) -> String {
        format!("{}:{}:{key}", self.prefix, ["results", "tasks", "approvals"][section as usize])
    }

    async fn run<T: FromRedisValue>(&self, commands: &Pipeline) -> Result<T, ToolError> {
        let away = || {
            ToolError::of_kind(
                ErrorKind::Unavailable,
                "The server's store cannot be reached, or is full. Try again later.",
            )
        };
        if lock(&self.next_try).is_some_and(|next_try| next_try > Instant::now()) {
            return Err(away());
        }
        let tries = async {
            // A connection that was closed while idle only shows it when used. A command that did arrive, and is
            // repeated, errs on the safe side: a call counts twice, or an approval has to be given again.
            match self.attempt(commands).await {
                Err(error) if error.is_unrecoverable_error() => self.attempt(commands).await,
                outcome => outcome,
            }
        };
        let (cause, rest) = match tokio::time::timeout(PATIENCE, tries).await {
            Ok(Ok(value)) => {
                lock(&self.next_try).take().inspect(|_| note("the store is back"));
                return Ok(value);
            }
            // It is there, and what needs no more room goes on.
            Ok(Err(error)) if is_full(&error) => return Err(away()),
            Ok(Err(error)) => (error.to_string(), Duration::ZERO),
            Err(_) => ("it does not answer".into(), REST),
        };
        // After a failover the old connection may lead to a replica, or nowhere.
        self.connection.try_lock().iter_mut().for_each(|connection| **connection = None);
        if lock(&self.next_try).replace(Instant::now() + rest).is_none() {
            note(format_args!("warning: the store is away: {cause}"));
        }
        Err(away())
    }

    async fn attempt<T: FromRedisValue>(&self, commands: &Pipeline) -> Result<T, RedisError> {
        let mut connection = match &mut *self.connection.lock().await {
            Some(connection) => connection.clone(),
            none => {
                let untimed = AsyncConnectionConfig::new().set_connection_timeout(None).set_response_timeout(None);
                none.insert(self.client.get_multiplexed_async_connection_with_config(&untimed).await?).clone()
            }
        };
        let outcome = commands.query_async(&mut connection).await;
        if outcome.as_ref().is_err_and(RedisError::is_unrecoverable_error) {
            *self.connection.lock().await = None;
        }
        outcome
    }
}

/// `code` does not look into the errors of a pipeline.
fn is_full(error: &RedisError) -> bool {
    error.clone().into_server_errors().is_some_and(|errors| errors.iter().any(|(_, error)| error.code() == "OOM"))
}

fn milliseconds(time: Duration) -> u64 {
    time.as_millis().max(1) as u64
}
