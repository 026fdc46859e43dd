use std::sync::Arc;
use std::time::Duration;

use http::Method;

use super::Upstream;
use super::exchange::Exchange;
use super::plan::Plan;
use super::request::Request;
use crate::tool::{Context, Endpoint, Environment, ErrorKind, Tool};
use crate::{Error, Limits};

impl Upstream {
    /// Fetches a URL on its origin, with its credentials and by the rules of any other read.
    /// Gives the URL at which redirects ended, and the body.
    pub async fn download(&self, url: &str, max_bytes: usize, timeout: Duration) -> Result<(String, Vec<u8>), Error> {
        let url = url::Url::parse(url).map_err(Error::new)?;
        self.check_ready()?;
        let secrets = url.query_pairs().filter(|(name, _)| super::is_secret_name(name));
        let upstream = &secrets.fold(self.clone(), |upstream, (_, value)| upstream.mask(&value));
        let mut tool = Tool::new("download", "");
        tool.endpoint = Some(Endpoint::new(Method::GET, url.path()));
        let limits = Limits { reply_bytes: max_bytes, timeout, ..Limits::default() };
        let context = Context::new(
            Arc::new(Environment { limits, ..Environment::default() }),
            Default::default(),
            Default::default(),
        );
        let (plan, request) = (Plan::new(tool, upstream)?, Request::new(Method::GET, url));
        match tokio::time::timeout(timeout, Exchange::new(upstream, &plan, &context).perform(&request)).await {
            Ok(Ok(answer)) => Ok((answer.url.into(), answer.body)),
            // The second line of a failure is advice for a model.
            Ok(Err(error)) => {
                let remedy = match error.kind() {
                    ErrorKind::Upstream { status: Some(401 | 403) } => "Give its credential with --source-header",
                    _ => "Check the URL",
                };
                Err(Error::new(format!(
                    "{}. {remedy}",
                    crate::text::shorten(error.message().lines().next().unwrap_or_default(), 300)
                )))
            }
            Err(_) => Err(Error::new(format!("it did not arrive within {}", humantime::format_duration(timeout)))),
        }
    }
}
