//! Drives the real binary, each test in a home of its own. One test program links faster than many.

mod support;

mod artifacts;
mod bad_input;
mod cards;
mod claude_code;
mod clients;
mod codex;
mod command_line;
mod concurrency;
mod decisions;
mod doctor;
mod harnesses;
mod hooks;
mod init;
mod insights;
mod layering;
mod loading;
mod manifest;
mod mcp;
mod meaning;
mod oauth;
mod privacy;
mod probing;
mod profiles;
mod projects;
mod proxy;
mod ranking;
mod real_clients;
mod real_servers;
mod search;
mod sessions;
mod sources;
mod stores;
mod sync;
mod tracing;
