//! Completions and the manual page, both from the commands themselves.

use std::io::{self, Write};

use clap::Command;
use clap_complete::Shell;
use clap_mangen::Man;

use super::commands;

pub fn completions(shell: Shell) -> Vec<u8> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut commands::all(), "acg", &mut script);
    script
}

/// One page, with a section for each command.
pub fn page() -> Vec<u8> {
    let (root, mut page) = (commands::all(), Vec::new());
    let man = Man::new(root.clone());
    let opening =
        [Man::render_title, Man::render_name_section, Man::render_synopsis_section, Man::render_options_section];
    let written = opening.iter().try_for_each(|render| render(&man, &mut page));
    written.and_then(|()| sections("acg", &root, &mut page)).expect("memory can be written");
    page
}

fn sections(above: &str, parent: &Command, page: &mut Vec<u8>) -> io::Result<()> {
    for command in parent.get_subcommands() {
        let name = format!("{above} {}", command.get_name());
        let man = Man::new(command.clone().disable_help_flag(true).bin_name(&name));
        let mut parts = Vec::new();
        if !command.has_subcommands() {
            man.render_synopsis_section(&mut parts)?;
            man.render_description_section(&mut parts)?;
            man.render_options_section(&mut parts)?;
            writeln!(page, ".SH \"{}\"", name.to_uppercase())?;
        }
        // Each part comes as a page of its own would have it, with a preamble and a heading.
        for line in String::from_utf8_lossy(&parts).lines().filter(|line| !line.contains(" .ds Aq ")) {
            writeln!(page, "{}", if line.starts_with(".SH") { ".PP" } else { line })?;
        }
        sections(&name, command, page)?;
    }
    Ok(())
}
