//! What the help says that no operation does: how commands are grouped, and what two commands of one operation each do.

use clap::Command;

use crate::text;

const SECTIONS: &[(&str, &str)] = &[
    ("Start", "init doctor mcp serve"),
    ("Find", "search map describe load call"),
    ("Ask about past work", "decide blame fix actions handoff resume live sessions decisions"),
    ("Read it", "session context turn lineage topology related traverse"),
    ("Correct it", "feedback invalidate invalidations link forget"),
    ("Tools and skills", "cards servers enable disable recipes bootstrap reindex"),
    ("What gets used", "stats usage activity suggest recommend-profiles"),
    ("Search by meaning", "backfill models eval"),
    ("Share", "tokens remotes subscribe subscriptions unsubscribe key-proxy"),
    ("Keep up", "sync sources schedule git-hooks config export import telemetry hook completions man uninstall"),
];

const SUMMARIES: &[(&str, &str)] = &[
    ("servers", "List, probe and proxy MCP servers."),
    ("servers proxy", "Let agents call a server's tools through the gateway."),
    ("servers direct", "Stop proxying a server, and give it back to its clients."),
    ("recipes", "Save and load bundles of cards. `acg map recipe` lists them."),
    ("git-hooks", "Sync after each commit in this repository."),
    ("git-hooks install", "Have this repository's git hooks sync the gateway. Hooks that are there still run."),
    ("git-hooks uninstall", "Take exactly that out again."),
    ("sources add", "Read history from another machine's home folder, a folder of transcripts, or Zep."),
    ("sources remove", "Stop reading a source."),
    ("telemetry", "Send counts to an address of your choice. It is off."),
    ("telemetry on", "Have `acg sync` post counts to an address once a day. They hold no text, ids or paths."),
    ("telemetry off", "Stop posting counts."),
    ("tokens", "Let others read through `acg serve`, by rules."),
    ("remotes", "Search other machines' gateways too."),
];

pub fn summary(words: &str) -> Option<&'static str> {
    SUMMARIES.iter().find(|(known, _)| *known == words).map(|(_, summary)| *summary)
}

/// clap would list all sixty under one heading.
pub fn in_sections(root: Command) -> Command {
    const WIDTH: usize = 76;
    let bold = root.get_styles().get_header();
    let mut listing = String::new();
    for (heading, names) in SECTIONS {
        listing += &format!("{bold}{heading}:{bold:#}\n");
        for command in names.split(' ').filter_map(|name| root.find_subcommand(name)) {
            let about = command.get_about().map(ToString::to_string).unwrap_or_default();
            let sentence = about.split(". ").next().unwrap_or_default().trim_end_matches('.');
            listing += &format!("  {:20}{}\n", command.get_name(), text::clip(sentence, WIDTH));
        }
        listing += "\n";
    }
    let template = format!("{{about}}\n\n{{usage-heading}} {{usage}}\n\n{listing}{bold}Options:{bold:#}\n{{options}}");
    root.help_template(template)
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_command_is_in_one_section() {
        let mut listed: Vec<_> = super::SECTIONS.iter().flat_map(|(_, names)| names.split(' ')).collect();
        let root = crate::surface::cli::commands::all();
        let mut all: Vec<_> = root.get_subcommands().map(clap::Command::get_name).collect();
        listed.sort();
        all.sort();
        assert_eq!(listed, all);
    }
}
