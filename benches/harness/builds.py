"""What a user's build costs: a crate of 200 annotated functions that serves stdio and HTTP, on each library."""

import json
import shutil
import time
from dataclasses import dataclass
from pathlib import Path

from .report import medians, print_table
from .system import ROOT, TARGET, note, output_of

FUNCTIONS = 200
MANIFEST = """
[package]
name = "user"
edition = "2024"

[workspace]

[dependencies]
tokio = { version = "1", features = ["macros", "rt-multi-thread"] }
"""


@dataclass(frozen=True)
class Library:
    name: str
    dependencies: str
    program: str
    """With FUNCTIONS and TYPES to fill in."""
    function: str
    """With NUMBER and FEE to fill in."""
    arguments: str = ""

    def source(self, edit: int) -> str:
        """Each `edit` gives the first function another body."""
        numbers = range(FUNCTIONS)
        functions = (self.function.replace("NUMBER", str(n)).replace("FEE", str(n or edit)) for n in numbers)
        types = (self.arguments.replace("NUMBER", str(n)) for n in numbers)
        return self.program.replace("FUNCTIONS", "".join(functions)).replace("TYPES", "".join(types))


OURS = Library(
    name="mcp-runtime",
    dependencies=f"mcp-runtime = {{ path = {json.dumps(str(ROOT / 'mcp-runtime'))} }}",
    program="""
#[mcp_runtime::mcp_tools]
mod shop {
    use mcp_runtime::mcp_tool;
    FUNCTIONS
}

#[tokio::main]
async fn main() -> Result<(), mcp_runtime::Error> {
    mcp_runtime::Server::new("shop", "1.0.0").tools(shop::mcp_tools()).run().await
}
""",
    function="""
    /// Price a parcel by tariff NUMBER.
    #[mcp_tool]
    pub fn price_NUMBER(
        /// Weight in grams.
        grams: u32,
        /// Where it goes.
        zone: String,
        express: Option<bool>,
    ) -> String {
        format!("{zone} {express:?} {}", grams + FEE)
    }
""",
)

RMCP = Library(
    name="rmcp",
    dependencies="""
axum = { version = "0.8", default-features = false, features = ["http1", "tokio"] }
reqwest = { version = "0.13", default-features = false, features = ["rustls", "gzip", "deflate", "http2", "json"] }
rmcp = { version = "~3.17", features = ["transport-io", "transport-streamable-http-server"] }
schemars = "1"
serde = { version = "1", features = ["derive"] }
""",
    program="""
use rmcp::handler::server::wrapper::Parameters;
use rmcp::transport::StreamableHttpService;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::{ServerHandler, ServiceExt, tool, tool_handler, tool_router};
TYPES
struct Shop;

#[tool_router]
impl Shop {
    FUNCTIONS
}

#[tool_handler]
impl ServerHandler for Shop {}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let Some(address) = std::env::args().nth(1) else {
        Shop.serve(rmcp::transport::stdio()).await?.waiting().await?;
        return Ok(());
    };
    let service = StreamableHttpService::new(|| Ok(Shop), LocalSessionManager::default().into(), Default::default());
    let router = axum::Router::new().route_service("/mcp", service);
    Ok(axum::serve(tokio::net::TcpListener::bind(address).await?, router).await?)
}
""",
    function="""
    /// Price a parcel by tariff NUMBER.
    #[tool]
    fn price_NUMBER(&self, Parameters(PriceNUMBER { grams, zone, express }): Parameters<PriceNUMBER>) -> String {
        format!("{zone} {express:?} {}", grams + FEE)
    }
""",
    arguments="""
#[derive(serde::Deserialize, schemars::JsonSchema)]
struct PriceNUMBER {
    /// Weight in grams.
    grams: u32,
    /// Where it goes.
    zone: String,
    express: Option<bool>,
}
""",
)
LIBRARIES = [OURS, RMCP]


def write_crate(library: Library, edit: int = 0) -> Path:
    crate = TARGET / "users" / library.name
    (crate / "src").mkdir(parents=True, exist_ok=True)
    (crate / "Cargo.toml").write_text(MANIFEST + library.dependencies)
    (crate / "src" / "main.rs").write_text(library.source(edit))
    return crate


def build_seconds(library: Library) -> list[float]:
    """A clean build needs a target folder of its own, which goes again afterwards."""
    crate = write_crate(library)
    target = ["--target-dir", crate / "target"]

    def timed() -> float:
        start = time.perf_counter()
        output_of(["cargo", "build", "--offline", *target], cwd=crate)
        return time.perf_counter() - start

    note(f"building {FUNCTIONS} functions on {library.name}")
    output_of(["cargo", "fetch"], cwd=crate)
    output_of(["cargo", "clean", *target], cwd=crate)
    clean = timed()
    output_of(["cargo", "clean", "--package", "user", *target], cwd=crate)
    alone = timed()
    write_crate(library, edit=1)
    edited = timed()
    shutil.rmtree(crate / "target")
    return [clean, alone, edited]


def time_builds(runs: int) -> None:
    rounds = [[build_seconds(library) for library in LIBRARIES] for _ in range(runs)]
    rows = [[library.name, *medians(times)] for library, *times in zip(LIBRARIES, *rounds, strict=True)]
    head = ["library", "clean, s", "the crate alone, s", "after an edit, s"]
    print_table(f"Debug build of {FUNCTIONS} functions", head, rows)


def crates_of(library: Library) -> set[tuple[str, ...]]:
    """The name and version of all that is compiled."""
    tree = output_of(["cargo", "tree", "--edges", "normal,build", "--prefix", "none"], cwd=write_crate(library))
    return {tuple(line.split()[:2]) for line in tree.decode().splitlines()[1:]}


def count_crates() -> None:
    crates = {library.name: crates_of(library) for library in LIBRARIES}
    common = set.intersection(*crates.values())
    rows = [[name, len(own), ", ".join(sorted(crate for crate, _ in own - common))] for name, own in crates.items()]
    print_table("Crates needed to serve stdio and HTTP, and to forward", ["library", "crates", "only here"], rows)
