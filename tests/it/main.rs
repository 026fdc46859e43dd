//! Tests of the `rest2mcp` command, in one binary because linking is slow.

mod cases;
mod catalogs;
mod commands;
mod descriptions;
mod manifests;
mod program;
#[path = "../../mcp-runtime/tests/it/support/mod.rs"]
#[allow(dead_code)]
mod support;
