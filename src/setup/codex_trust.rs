//! Codex silently skips a hook that the user has not approved. It keeps each approval under the hook's position, as a
//! digest of its definition. `acg init` records the user's approval of the gateway's own hooks in the same way.

use serde_json::{Value, json};

use super::edit::{Edited, Slot};
use super::ledger::{Addition, Owner};
use super::plan::Plan;
use crate::crypto;
use crate::ids::Client;

/// The approval of `hook`, if it is Codex's and stands in its file as the gateway wrote it.
pub fn approval(plan: &mut Plan, hook: &Addition) -> Option<Addition> {
    let (prefix, event) = names(hook)?;
    let draft = plan.draft(&hook.file).ok()?;
    let position = *draft.address(&hook.slot).ok()?.first()?;
    let mut identity = draft.get(&hook.slot).ok()?.filter(|present| *present == hook.value)?;
    identity["event_name"] = event.into();
    identity["hooks"][0]["async"] = false.into();
    identity.sort_all_objects();
    Some(Addition {
        owner: hook.owner,
        label: "hook approval".into(),
        file: hook.file.with_file_name("config.toml"),
        slot: Slot::Member(vec!["hooks".into(), "state".into(), format!("{prefix}{position}:0")]),
        value: json!({ "trusted_hash": format!("sha256:{}", crypto::sha256(identity.to_string())) }),
    })
}

/// Moves the approvals of the hooks that stood after the one removed from `address`, so that they keep running.
pub fn close_gap(plan: &mut Plan, removed: &Addition, address: &[usize]) -> Edited<()> {
    let Some((prefix, _)) = names(removed).filter(|_| !address.is_empty()) else { return Ok(()) };
    plan.edit(&removed.file.with_file_name("config.toml"), |draft| {
        let data = draft.data()?;
        let keys = data["hooks"]["state"].as_object().into_iter().flat_map(|state| state.keys());
        let positions = keys.filter_map(|key| key.strip_prefix(&prefix)?.split_once(':'));
        let mut later: Vec<[usize; 2]> =
            positions.filter_map(|(group, hook)| Some([group.parse().ok()?, hook.parse().ok()?])).collect();
        let level = address.len() - 1;
        let spell = |[group, hook]: [usize; 2]| format!("{prefix}{group}:{hook}");
        later.retain(|position| position[..level] == address[..level] && position[level] > address[level]);
        later.sort();
        let moved = later.into_iter().fold(draft.text.to_owned(), |text, old| {
            let mut new = old;
            new[level] -= 1;
            let quoted = |position| toml_edit::Key::new(spell(position)).to_string();
            text.replace(&quoted(old), &quoted(new))
        });
        // An approval that was left behind in the gap would now be there twice.
        Ok(if toml::from_str::<Value>(&moved).is_ok() { moved } else { draft.text.into() })
    })
}

/// The start of the keys of the approvals for a hook's event, and the event's name in them.
fn names(hook: &Addition) -> Option<(String, String)> {
    let (Owner::Client(Client::Codex), Slot::Hook(keys, _)) = (hook.owner, &hook.slot) else { return None };
    let snake = |c: char| c.is_uppercase().then_some('_').into_iter().chain(c.to_lowercase());
    let event: String = keys.last()?.chars().flat_map(snake).skip(1).collect();
    Some((format!("{}:{event}:", hook.file.display()), event))
}
