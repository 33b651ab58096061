//! The ways in. Each parses a request, hands it to the dispatcher, and prints the answer. Nothing else prints.

pub mod cli;
mod hook;
mod http;
mod mcp;
