//! Where an upstream's requests go, which hosts get its credentials, and whether it is ready for calls.

use url::Url;

use super::{Auth, Upstream};
use crate::Error;
use crate::tool::{Caller, Endpoint};

impl Upstream {
    /// Finds now what would otherwise fail every call.
    pub(crate) fn check_ready(&self) -> Result<(), Error> {
        for credential in &self.config.credentials {
            credential
                .secrets
                .iter()
                .try_for_each(|secret| secret.reveal().map(drop))
                .map_err(|error| credential.located(error))?;
            if !credential.is_granted() && !matches!(credential.auth, Auth::Caller(_)) {
                credential.resolve(&Caller::default())?;
            }
        }
        for credential in &self.config.credentials {
            if let Auth::Oauth(client) | Auth::Exchange(client) = &credential.auth {
                client.url().map_err(|error| credential.located(error))?;
            }
        }
        if let Some(folder) = self.config.upload_dir.as_ref().filter(|folder| !folder.is_dir()) {
            return Err(Error::new(format!("the upload folder {} does not exist", folder.display())));
        }
        if self.config.concurrency == Some(0) {
            return Err(Error::new("a concurrency of 0 would refuse every call: give at least 1").at(self.name()));
        }
        self.connection.check(&self.config)
    }

    pub(crate) fn base_for(&self, endpoint: &Endpoint) -> Result<Url, Error> {
        let no_base = || {
            Error::new(format!(
                "{} has no base URL: give one with --base-url, or `base_url` in a manifest",
                self.name()
            ))
        };
        if self.config.is_rebased.is_none() && endpoint.server.as_ref().is_some_and(|server| server.contains('{')) {
            return Err(no_base());
        }
        let own = endpoint.server.as_ref().and_then(|server| {
            Url::options().base_url(self.config.base.as_ref()).parse(server).ok().filter(|_| !server.starts_with('{'))
        });
        match (
            own.filter(|own| matches!(own.scheme(), "http" | "https")),
            self.config.base.clone(),
            self.config.is_rebased,
        ) {
            (Some(own), _, None) => Ok(own),
            (Some(own), Some(mut base), Some(false)) => {
                base.set_path(own.path());
                Ok(base)
            }
            (_, base, _) => base.ok_or_else(no_base),
        }
    }

    pub(super) fn is_listed(&self, url: &Url) -> bool {
        crate::address::is_listed(url, &self.config.allowed_hosts)
    }

    pub(super) fn gets_credentials(&self, url: &Url) -> bool {
        self.config.base.as_ref().is_some_and(|base| same_origin(base, url)) || self.is_listed(url)
    }
}

pub(super) fn same_origin(left: &Url, right: &Url) -> bool {
    left[..url::Position::BeforePath] == right[..url::Position::BeforePath]
}
