//! Each page's Rust examples are doc tests. `tests/real/test_manual.py` runs the others.
#![cfg(doctest)]

#[doc = include_str!("../../README.md")]
mod readme {}

#[doc = include_str!("../../docs/macros.md")]
mod macros {}

#[doc = include_str!("../../docs/forwarding.md")]
mod forwarding {}

#[doc = include_str!("../../docs/security.md")]
mod security {}
