//! Gets the bytes of descriptions, within one limit for all their files.

use std::io::Read;
use std::path::Path;

use mcp_runtime::{Error, Json, Secret, Upstream};
use url::Url;

use super::syntax;
use crate::Loader;

pub(super) struct Reader<'a> {
    loader: &'a Loader,
    /// The origin of a description that is a URL, with the credentials for it.
    home: Option<(Url, Upstream)>,
    bytes_left: Option<usize>,
}

impl<'a> Reader<'a> {
    /// Also gives the source as a URL, and its name for messages, which has no credentials.
    pub fn new(source: &str, loader: &'a Loader) -> Result<(Self, Url, String), Error> {
        let mut reader = Self { loader, home: None, bytes_left: Some(loader.limits.description_bytes) };
        let Some(mut url) = Url::parse(source).ok().filter(|url| matches!(url.scheme(), "http" | "https")) else {
            let url = Url::from_file_path(std::path::absolute(source).map_err(|error| Error::new(error).at(source))?);
            return Ok((reader, url.map_err(|()| Error::new("this is no path").at(source))?, source.into()));
        };
        let mut upstream = Upstream::new(&url[..url::Position::BeforePath])?;
        let api_url =
            loader.base_url.as_ref().and_then(|api| Url::parse(&Secret::from(api.as_str()).reveal().ok()?).ok());
        let is_on_api = api_url.is_some_and(|api| api.origin() == url.origin());
        // Listing tools needs no credentials, so those of the API go along only if they are there.
        let of_api = loader.api_headers.iter().filter(|(_, value)| is_on_api && value.reveal().is_ok());
        for (name, value) in of_api.chain(&loader.source_headers) {
            upstream = upstream.header(name, value.clone())?;
        }
        for auth in loader.api_auth.iter().filter(|auth| is_on_api && auth.is_at_hand()) {
            upstream = upstream.auth(auth.clone())?;
        }
        let _ = (url.set_username(""), url.set_password(None));
        reader.home = Some((url.clone(), loader.allowed_hosts.iter().fold(upstream, Upstream::allow_host)));
        let name = url[..url::Position::AfterPath].to_owned();
        Ok((reader, url, name))
    }

    pub fn is_exhausted(&self) -> bool {
        self.bytes_left.is_none()
    }

    /// The content of `url`, to which `referrer` refers, and where it was found in the end.
    pub async fn read(&mut self, url: &Url, referrer: &Url) -> Result<(Url, Json), Error> {
        let (limit, left) = (self.loader.limits.description_bytes, self.bytes_left.unwrap_or_default());
        let (url, bytes) = match url.scheme() {
            "file" if referrer.scheme() != "file" => {
                return Err(Error::new("a description from the network may not read local files"));
            }
            "file" => {
                let path = url.to_file_path().map_err(|()| Error::new("this is no local path"))?;
                if url != referrer && path.exists() && !path.is_file() {
                    return Err(Error::new("this is not a file"));
                }
                if url == referrer && !path.exists() {
                    return Err(Error::new(
                        "there is no such file: check the path, or start a URL with http:// or https://",
                    ));
                }
                (url.clone(), read_file(&path, left)?)
            }
            _ => {
                let (found_at, bytes) =
                    self.upstream_for(url)?.download(url.as_str(), left, self.loader.limits.timeout).await?;
                (Url::parse(&found_at).map_err(Error::new)?, Some(bytes))
            }
        };
        self.bytes_left = bytes.as_ref().and_then(|bytes| left.checked_sub(bytes.len()));
        let bytes = bytes.ok_or_else(|| {
            Error::new(format!(
                "the description is larger than the limit of {limit} bytes (--limit description_bytes=…)"
            ))
        })?;
        Ok((url, syntax::parse(&syntax::decode(&bytes)?)?))
    }

    fn upstream_for(&self, url: &Url) -> Result<Upstream, Error> {
        if let Some((_, upstream)) = self.home.as_ref().filter(|(home, _)| home.origin() == url.origin()) {
            return Ok(upstream.clone());
        }
        let host = url.host_str().unwrap_or_default();
        match mcp_runtime::address::is_listed(url, &self.loader.allowed_hosts) {
            true => Upstream::new(&url.origin().ascii_serialization()),
            false => {
                Err(Error::new(format!("references do not reach the network unless allowed (--allow-host {host})")))
            }
        }
    }
}

/// `None` if it has more than `limit` bytes.
pub fn read_file(path: &Path, limit: usize) -> Result<Option<Vec<u8>>, Error> {
    let unreadable = |error: std::io::Error| match error.kind() {
        std::io::ErrorKind::NotFound => Error::new("there is no such file: check the path"),
        std::io::ErrorKind::IsADirectory => Error::new("this is a folder: name the file in it"),
        _ => Error::new(format!("cannot be read: {error}")),
    };
    let (file, mut bytes) = (std::fs::File::open(path).map_err(unreadable)?, Vec::new());
    if file.metadata().is_ok_and(|metadata| metadata.len() > limit as u64) {
        return Ok(None);
    }
    file.take((limit as u64).saturating_add(1)).read_to_end(&mut bytes).map_err(unreadable)?;
    Ok(Some(bytes).filter(|bytes| bytes.len() <= limit))
}
