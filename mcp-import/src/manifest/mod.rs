//! The TOML manifest: several APIs in one server, with or without descriptions.

mod declare;
mod file;
mod model;

use std::path::Path;

use file::{File, below};
use indexmap::IndexMap;
use mcp_runtime::text::suggestion;
use mcp_runtime::tool::{Kind, TaskMode};
use mcp_runtime::{Auth, Error, Json, Origin, Secret, Selection, Server, Tool, Upstream, parse_duration};
pub use model::manifest_schema;
use model::{Api, Manifest};

use crate::Loader;

struct Reader<'a> {
    file: &'a File,
    loader: &'a Loader,
    origin: Origin,
}

pub async fn load(path: &str, loader: &Loader) -> Result<Server, Error> {
    let file = File::read(path, loader.limits.description_bytes)?;
    let manifest: Manifest = file.read_as(&file.content, "", &[])?;
    if manifest.api.is_empty() && manifest.prompt.is_empty() && manifest.resource.is_empty() {
        return Err(Error::new(
            "it declares nothing: start with a table such as [api.shop], with `base_url` or `openapi`",
        )
        .at(path));
    }
    let mut reader = Reader { file: &file, loader, origin: Origin { files: vec![path.into()], ..Origin::default() } };
    let mut server = Server::new(Path::new(path).file_stem().unwrap_or_default().to_string_lossy(), "0");
    for (name, api) in &manifest.api {
        let (upstream, tools) = reader.api(name, api, &below("/api", name)).await?;
        server = server.forward(upstream.mask_variables(&reader.origin.variables), tools);
    }
    server = server.tools(reader.declare_all(&manifest.prompt, "/prompt", "prompt")?).tools(reader.declare_all(
        &manifest.resource,
        "/resource",
        "resource",
    )?);
    if let Some(settings) = manifest.server {
        server = settings.relative_to(&file.folder).apply(server).map_err(|error| file.error("/server", error))?;
    }
    Ok(server.loaded_from(reader.origin))
}

impl Reader<'_> {
    /// For what is no credential, and so is read at once.
    fn expand(&mut self, template: &str, pointer: &str) -> Result<String, Error> {
        let secret = Secret::from(template);
        self.origin.variables.extend(secret.variables());
        secret.reveal().map_err(|error| self.file.error(pointer, error))
    }

    async fn api(&mut self, name: &str, api: &Api, pointer: &str) -> Result<(Upstream, Vec<Tool>), Error> {
        let file = self.file;
        let at = |key: &str| below(pointer, key);
        let base_url = match (&self.loader.base_url, &api.base_url) {
            (None, Some(url)) => Some(self.expand(url, &at("base_url"))?),
            (Some(_), Some(url)) => Secret::from(url.as_str()).reveal().ok(),
            _ => None,
        };
        let (mut upstream, mut tools) = match &api.openapi {
            Some(source) => self.import(source, api, base_url.as_ref(), &at("openapi")).await?,
            None if api.base_url.is_none() => {
                return Err(
                    file.error(pointer, format!("[api.{name}] needs `base_url`, or a description under `openapi`"))
                );
            }
            None => (Upstream::default(), Vec::new()),
        };
        if let Some(url) = &base_url {
            upstream = upstream.base_url(url).map_err(|error| file.error(&at("base_url"), error))?;
        }
        let upstream = self.configure(upstream.named(name), api, pointer)?;

        let prefix = api.prefix.as_deref().unwrap_or_default();
        let imported = tools.len();
        for (name, table) in &api.tool {
            let pointer = below(&at("tool"), name);
            match tools[..imported]
                .iter_mut()
                .find(|tool| tool.name == *name || format!("{prefix}{}", tool.name) == *name)
            {
                Some(tool) => {
                    tool.declared_at = Some(file.place(&pointer));
                    self.adjust(tool, table, &pointer, true)?;
                }
                None => tools.push(self.declare(name, table, &pointer, "tool", &tools[..imported])?),
            }
        }
        tools.extend(self.declare_all(&api.resource, &at("resource"), "resource")?);
        let (include, exclude, tags, methods) =
            (api.include.clone(), api.exclude.clone(), api.tags.clone(), api.methods.clone());
        let selection =
            Selection { include, exclude, tags, methods, read_only: api.read_only, prefix: api.prefix.clone() };
        let select =
            selection.compile(&tools.iter().collect::<Vec<_>>()).map_err(|error| file.error(pointer, error))?;
        tools.retain_mut(select);
        let timeout = api
            .timeout
            .as_deref()
            .map(parse_duration)
            .transpose()
            .map_err(|error| file.error(&at("timeout"), error))?;
        for tool in &mut tools {
            let is_long = tool.task != TaskMode::WhenSlow
                || tool.endpoint.as_ref().is_some_and(|endpoint| endpoint.poll.is_some());
            tool.timeout = tool.timeout.or(timeout.filter(|_| !is_long));
            tool.declared_at.get_or_insert_with(|| file.place(pointer));
        }
        Ok((upstream, tools))
    }

    async fn import(
        &mut self,
        source: &str,
        api: &Api,
        base_url: Option<&String>,
        pointer: &str,
    ) -> Result<(Upstream, Vec<Tool>), Error> {
        let source = self.expand(source, pointer)?;
        let source =
            if source.contains("://") { source } else { self.file.folder.join(source).to_string_lossy().into_owned() };
        let mut loader = self.loader.clone();
        loader.base_url = loader.base_url.or(base_url.cloned());
        loader.allowed_hosts.extend_from_slice(&api.allow_hosts);
        loader.source_headers.extend(api.source_headers.clone());
        loader.api_headers.extend(api.headers.clone());
        loader.api_auth = self.credentials(api, pointer.trim_end_matches("/openapi"))?;
        self.origin.variables.extend(api.source_headers.values().flat_map(Secret::variables));
        let imported = loader.api(&source).await.map_err(|error| self.file.error(pointer, error))?;
        self.origin.findings.extend(imported.origin.findings);
        self.origin.files.extend(imported.origin.files);
        Ok((imported.upstream, imported.tools))
    }

    fn credentials(&self, api: &Api, pointer: &str) -> Result<Vec<Auth>, Error> {
        let pointer = below(pointer, "auth");
        let listed = api.auth.iter().flat_map(|auth| {
            if let Json::Array(several) = auth { several.as_slice() } else { std::slice::from_ref(auth) }
        });
        let read = |written: &Json| {
            if written.members().count() != 1 {
                return Err(self.file.error(
                    &pointer,
                    "`auth` is one credential, such as { bearer = \"${TOKEN}\" }, or a list of them",
                ));
            }
            Ok(self.file.read_as::<Auth>(written, &pointer, &[])?.relative_to(&self.file.folder))
        };
        listed.map(read).collect()
    }

    fn configure(&mut self, mut upstream: Upstream, api: &Api, pointer: &str) -> Result<Upstream, Error> {
        let file = self.file;
        let mut change = |key: &str, change: &dyn Fn(Upstream) -> Result<Upstream, Error>| {
            let place = file.place(&format!("{pointer}/{key}"));
            upstream = change(std::mem::take(&mut upstream).declared_at(Some(place.clone())))
                .map_err(|error| error.at(place))?
                .declared_at(None);
            Ok::<_, Error>(())
        };
        let path = |path: &Path| file.folder.join(path);
        let secret = |secret: &Secret| secret.clone().relative_to(&file.folder);
        for auth in self.credentials(api, pointer)? {
            change("auth", &|upstream| upstream.auth(auth.clone()))?;
        }
        for (scheme, value) in &api.secrets {
            change(&below("secrets", scheme), &|upstream| upstream.secret(scheme, secret(value)))?;
        }
        for (name, value) in &api.headers {
            change(&below("headers", name), &|upstream| upstream.header(name, secret(value)))?;
        }
        change("charset", &|upstream| {
            api.charset.iter().try_fold(upstream, |upstream, label| upstream.charset(label))
        })?;
        change("rate", &|upstream| {
            api.rate.iter().try_fold(upstream, |upstream, rate| Ok(upstream.rate(rate.parse()?)))
        })?;
        change("envelope", &|upstream| {
            api.envelope.iter().try_fold(upstream, |upstream, envelope| upstream.envelope(envelope.clone()))
        })?;
        upstream = api.allow_hosts.iter().fold(upstream, Upstream::allow_host);
        upstream = api.concurrency.into_iter().fold(upstream, Upstream::concurrency);
        upstream = api.upload_dir.as_deref().map(path).into_iter().fold(upstream, Upstream::upload_dir);
        upstream = api.ca.as_deref().map(path).into_iter().fold(upstream, Upstream::ca);
        upstream = api.proxy.iter().map(secret).fold(upstream, Upstream::proxy);
        if let Some(certificate) = api.client_certificate.as_ref().or(api.client_key.as_ref()) {
            upstream =
                upstream.client_certificate(path(certificate), path(api.client_key.as_ref().unwrap_or(certificate)));
        }
        Ok(if api.confirm_writes { upstream.confirm_writes() } else { upstream })
    }

    fn declare_all(&mut self, tables: &IndexMap<String, Json>, pointer: &str, kind: &str) -> Result<Vec<Tool>, Error> {
        tables.iter().map(|(name, table)| self.declare(name, table, &below(pointer, name), kind, &[])).collect()
    }

    fn declare(
        &mut self,
        name: &str,
        table: &Json,
        pointer: &str,
        kind: &str,
        imported: &[Tool],
    ) -> Result<Tool, Error> {
        let mut tool = Tool::new(name, "");
        tool.kind = if kind == "prompt" { Kind::Prompt } else { Kind::Tool };
        tool.declared_at = Some(self.file.place(pointer));
        self.adjust(&mut tool, table, pointer, false)?;
        let problem = match (kind, &tool.endpoint, pointer.starts_with("/api")) {
            ("tool", None, _) if imported.is_empty() => {
                format!("the tool `{name}` needs a route, such as get = \"/orders\"")
            }
            ("tool", None, _) => {
                let hint = suggestion(name, imported.iter().map(|tool| tool.name.as_str()));
                format!("the description has no tool `{name}` to adjust.{hint} To declare a new one, give it a route")
            }
            ("resource", ..) if table.get("uri").is_none() => format!("the resource `{name}` needs a `uri`"),
            ("resource", _, true) if table.get("get").is_none() => {
                format!("the resource `{name}` needs a route, such as get = \"/docs/{{name}}\"")
            }
            (_, _, false) if table.get("text").is_none() => format!("the {kind} `{name}` needs a `text`"),
            _ => return Ok(tool),
        };
        Err(self.file.error(pointer, problem))
    }
}
