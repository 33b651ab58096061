//! Colour, progress and questions. Each is used only where there is a terminal.

use std::io::{self, IsTerminal, Read, Write};
use std::path::Path;
use std::sync::Mutex;

use anstyle::{AnsiColor, Style};
use indicatif::{ProgressBar, ProgressStyle};

use crate::error::{At, Error, Result};
use crate::ids::Id;
use crate::operations::{Answer, Work};
use crate::store::held;

const ID: Style = AnsiColor::Cyan.on_default();
const SESSION: Style = ID.bold();
const ASIDE: Style = Style::new().dimmed();
const WARNING: Style = AnsiColor::Yellow.on_default();
const ERROR: Style = AnsiColor::Red.on_default().bold();

/// Less than this is read before a bar could be seen.
const WORTH_A_BAR: u64 = 64 << 20;

pub fn show(answer: &Answer, as_json: bool) -> Result<()> {
    if as_json { write(format!("{:#}\n", answer.json())) } else { print(&answer.to_string()) }
}

pub fn print(text: &str) -> Result<()> {
    // A file's or a server's own escape codes would otherwise drive the terminal.
    let plain = text.replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), "");
    write(plain.lines().map(|line| coloured(line) + "\n").collect::<String>())
}

pub fn write(bytes: impl AsRef<[u8]>) -> Result<()> {
    match anstream::stdout().write_all(bytes.as_ref()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.at(Path::new("standard output")),
    }
}

fn coloured(line: &str) -> String {
    let paint = |style: Style, text: &str| format!("{style}{text}{style:#}");
    let (first, rest) = line.split_at(line.find(' ').unwrap_or(line.len()));
    match first.parse() {
        Ok(Id::Session(_)) => paint(SESSION, first) + rest,
        Ok(Id::Turn(..)) => {
            let (speaker, words) = rest.split_at(rest.find("> ").map_or(0, |end| end + 1));
            paint(ID, first) + &paint(ASIDE, speaker) + words
        }
        Ok(Id::Card(_)) => paint(ID, first) + rest,
        Err(_) if first == "Note:" || line.starts_with("No strong match") => paint(WARNING, line),
        Err(_) if first == "Next:" => paint(ASIDE, line),
        Err(_) => line.into(),
    }
}

pub fn complain(error: &Error, as_json: bool) {
    if as_json {
        let _ = writeln!(io::stdout(), "{}", serde_json::json!({ "error": error.to_string() }));
    }
    let _ = writeln!(anstream::stderr(), "{ERROR}error:{ERROR:#} {error}");
}

pub fn can_ask() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// Empty if there is nobody to answer.
pub fn ask(question: &str) -> String {
    let _ = write!(io::stderr(), "{question} ");
    io::stdin().lines().next().and_then(|line| line.ok()).unwrap_or_default().trim().into()
}

pub fn confirm(question: &str) -> bool {
    matches!(ask(&format!("{question} [y/N]")).to_lowercase().as_str(), "y" | "yes")
}

pub fn warn(text: &str) {
    let _ = writeln!(io::stderr(), "{text}");
}

pub fn browse(url: &str) {
    warn(&format!("Log in at {url}"));
    if can_ask() && (url.starts_with("https://") || url.starts_with("http://")) {
        let _ = open::that_detached(url);
    }
}

pub fn read_secret() -> Result<String> {
    let mut secret = String::new();
    let read = if can_ask() {
        let _ = write!(io::stderr(), "The secret: ");
        io::stdin().read_line(&mut secret)
    } else {
        io::stdin().take(1 << 20).read_to_string(&mut secret)
    };
    read.at(Path::new("standard input"))?;
    Ok(secret.trim_start_matches('\u{feff}').into())
}

#[derive(Default)]
pub struct Progress(Mutex<Option<(Work, ProgressBar)>>);

impl Progress {
    pub fn show(&self, work: Work, done: u64, total: u64) {
        let template = match work {
            Work::Reading if total < WORTH_A_BAR => return,
            Work::Reading => "Reading history {wide_bar:.cyan} {bytes}/{total_bytes}",
            Work::Probing => "Probing servers {wide_bar:.cyan} {pos}/{len}",
            Work::Downloading => "Downloading the model {wide_bar:.cyan} {bytes}/{total_bytes}",
            Work::Embedding => "Embedding {wide_bar:.cyan} {pos}/{len}, {eta} to go",
            Work::Asking => "Asking {wide_bar:.cyan} {pos}/{len}",
        };
        let style = || ProgressStyle::with_template(template).expect("a constant");
        let mut shown = held(&self.0);
        if let Some((_, bar)) = shown.take_if(|(of, _)| *of != work) {
            bar.finish_and_clear();
        }
        let (_, bar) = shown.get_or_insert_with(|| (work, ProgressBar::new(total).with_style(style())));
        bar.set_length(total);
        bar.set_position(done);
    }

    pub fn clear(&self) {
        if let Some((_, bar)) = held(&self.0).take() {
            bar.finish_and_clear();
        }
    }
}
