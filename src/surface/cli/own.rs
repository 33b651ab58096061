//! The commands that are no operations: they serve, install, or describe the command line itself.

use clap::{Args, Subcommand, ValueEnum};
use clap_complete::Shell;

use super::commands::named;
use crate::ids::{Client, Occasion};
use crate::surface::http::{KeyProxy, Serve};

#[derive(Subcommand)]
pub enum Own {
    /// Set up every client on this machine, and index its history.
    Init(Init),
    /// Take out exactly what `init`, `schedule` and `git-hooks` added.
    Uninstall(Uninstall),
    /// Serve the five tools over stdio. This is what you register in an agent.
    Mcp {
        /// Start a server, call it as a client would, and say how it went.
        #[arg(long)]
        selftest: bool,
    },
    /// Serve MCP, every operation and a page over HTTP. Nothing else needs it.
    Serve(Serve),
    /// Share this machine's vendor keys with a team.
    #[command(subcommand)]
    KeyProxy(KeyProxy),
    /// Answer a client's hook, whose JSON is on standard input. It always exits with 0.
    Hook {
        /// One of session-start, prompt, edit, session-end.
        #[arg(value_parser = named::<Occasion>)]
        occasion: Occasion,
    },
    /// Have the system's scheduler sync every hour, which saves transcripts before their clients delete them.
    Schedule { change: Change },
    /// Print a shell's completions.
    Completions { shell: Shell },
    /// Print the manual page.
    Man,
}

#[derive(Args)]
pub struct Init {
    /// Show what would change, and change nothing.
    #[arg(long)]
    pub dry_run: bool,
    /// Also add hooks that speak on prompts and edits. Later runs keep them.
    #[arg(long)]
    pub proactive: bool,
    /// Take those hooks out again.
    #[arg(long, conflicts_with = "proactive")]
    pub no_proactive: bool,
    /// Never store this project's history. Name it by its name, folder or remote.
    #[arg(long, value_name = "PROJECT")]
    pub exclude: Vec<String>,
    /// Show this project's history only to agents inside it.
    #[arg(long, value_name = "PROJECT")]
    pub private: Vec<String>,
    /// Download the local sentence model, and embed all history.
    #[arg(long)]
    pub model: bool,
    /// Store the key of voyage, typesafe or a proxy from its variable, and so choose that vendor.
    #[arg(long, value_name = "VENDOR")]
    pub use_key: Vec<String>,
    /// Leave this client alone, in later runs too.
    #[arg(long, value_name = "CLIENT", value_parser = named::<Client>)]
    pub skip: Vec<Client>,
    /// Set up a client that was skipped.
    #[arg(long, value_name = "CLIENT", value_parser = named::<Client>)]
    pub unskip: Vec<Client>,
}

#[derive(Args)]
pub struct Uninstall {
    /// Show what would change, and change nothing.
    #[arg(long)]
    pub dry_run: bool,
    /// Also delete the archive, cards and settings. Sessions that their clients have deleted are then gone for good.
    #[arg(long)]
    pub purge: bool,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Change {
    Install,
    Uninstall,
}
