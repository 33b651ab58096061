//! Times the built program from outside, on generated homes. `cargo bench` runs all; `cargo bench -- NAME` runs one.

#![allow(clippy::print_stdout)]

mod catalog;
mod generate;
mod idle;
mod measure;
mod proxy;
mod serve;
mod stores;
#[allow(dead_code, unused_imports)]
#[path = "../../tests/acg/support/mod.rs"]
mod support;
mod table;

const BENCHMARKS: &[(&str, fn())] = &[
    ("catalog", catalog::run),
    ("proxy", proxy::run),
    ("stores", stores::run),
    ("serve", serve::run),
    ("table", table::run),
    ("idle", idle::run),
];

fn main() {
    if std::env::args().any(|argument| argument == proxy::ECHO) {
        return proxy::echo();
    }
    let wanted = std::env::args().skip(1).find(|argument| !argument.starts_with('-'));
    for (_, run) in BENCHMARKS.iter().filter(|(name, _)| wanted.as_ref().is_none_or(|wanted| wanted == name)) {
        run();
    }
}
