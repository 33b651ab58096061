//! Everything the gateway does. An operation is written once; its tool, card and command all come from that.

mod assets;
mod decided;
mod frame;
mod graph;
mod hooks;
mod insights;
mod key_proxy;
mod layers;
mod meaning;
mod past;
mod servers;
mod sharing;
mod upkeep;

pub use assets::served_skills;
pub use frame::{Answer, Caller, Consent, Effect, Entry, Gateway, Relay, Surface, Work, schema};
use frame::{Any, Context, Operation, Reply, Said};
pub use hooks::{Happening, Hooked};
pub use key_proxy::{Forwarder, Outcome};
pub use sharing::{Bearer, PATIENCE, VIA, discovery};

/// The five tools come first, in the order of the layers.
pub const TABLE: &[Entry] = &[
    Entry::of::<layers::Map>(),
    Entry::of::<layers::Search>(),
    Entry::of::<layers::Describe>(),
    Entry::of::<layers::Load>(),
    Entry::of::<layers::Call>(),
    Entry::of::<past::GetSession>(),
    Entry::of::<past::GetTurn>(),
    Entry::of::<past::GetContext>(),
    Entry::of::<past::ListSessions>(),
    Entry::of::<past::ListSources>(),
    Entry::of::<past::SetSource>(),
    Entry::of::<past::FindActions>(),
    Entry::of::<past::Blame>(),
    Entry::of::<past::FindFix>(),
    Entry::of::<past::Resume>(),
    Entry::of::<past::Handoff>(),
    Entry::of::<past::SearchLive>(),
    Entry::of::<decided::Decide>(),
    Entry::of::<decided::ListDecisions>(),
    Entry::of::<decided::Invalidate>(),
    Entry::of::<decided::GetInvalidations>(),
    Entry::of::<graph::GetTopology>(),
    Entry::of::<graph::ExploreLineage>(),
    Entry::of::<graph::LinkSessions>(),
    Entry::of::<graph::GetRelated>(),
    Entry::of::<graph::TraverseArtifacts>(),
    Entry::of::<graph::GitHooks>(),
    Entry::of::<insights::Suggest>(),
    Entry::of::<insights::RecommendProfiles>(),
    Entry::of::<insights::UsageStats>(),
    Entry::of::<insights::Stats>(),
    Entry::of::<insights::Activity>(),
    Entry::of::<past::Synchronise>(),
    Entry::of::<past::Forget>(),
    Entry::of::<upkeep::Doctor>(),
    Entry::of::<upkeep::Config>(),
    Entry::of::<upkeep::Export>(),
    Entry::of::<upkeep::Import>(),
    Entry::of::<upkeep::ShowTelemetry>(),
    Entry::of::<upkeep::SetTelemetry>(),
    Entry::of::<meaning::Backfill>(),
    Entry::of::<meaning::Models>(),
    Entry::of::<meaning::SetKey>(),
    Entry::of::<meaning::RemoveKey>(),
    Entry::of::<meaning::Feedback>(),
    Entry::of::<meaning::Eval>(),
    Entry::of::<servers::ListServers>(),
    Entry::of::<servers::Probe>(),
    Entry::of::<servers::HealthStatus>(),
    Entry::of::<servers::SetProxy>(),
    Entry::of::<servers::Trust>(),
    Entry::of::<servers::Login>(),
    Entry::of::<assets::ListCards>(),
    Entry::of::<assets::Enable>(),
    Entry::of::<assets::Disable>(),
    Entry::of::<assets::Reindex>(),
    Entry::of::<assets::SaveRecipe>(),
    Entry::of::<assets::LoadRecipe>(),
    Entry::of::<assets::Bootstrap>(),
    Entry::of::<assets::NarrowProfile>(),
    Entry::of::<sharing::Subscribe>(),
    Entry::of::<sharing::ListSubscriptions>(),
    Entry::of::<sharing::Unsubscribe>(),
    Entry::of::<sharing::AddToken>(),
    Entry::of::<sharing::RemoveToken>(),
    Entry::of::<sharing::GetAclRules>(),
    Entry::of::<sharing::AddRemote>(),
    Entry::of::<sharing::ListRemotes>(),
    Entry::of::<sharing::RemoveRemote>(),
    Entry::of::<sharing::DiscoverRemotes>(),
    Entry::of::<key_proxy::AddProxyUser>(),
    Entry::of::<key_proxy::ListProxyUsers>(),
    Entry::of::<key_proxy::RevokeProxyKey>(),
];

pub const TOOLS: &[Entry] = TABLE.split_at(5).0;

/// The operations that have cards. The other tools only lead to cards; `search` has filters to explain.
pub fn carded() -> impl Iterator<Item = &'static Entry> {
    TABLE.iter().filter(|entry| entry.name == layers::Search::NAME || TOOLS.iter().all(|tool| tool.name != entry.name))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;
    use std::fs;
    use std::path::Path;

    use crate::catalog::Card;

    #[test]
    fn the_built_in_cards_are_those_of_the_operations() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("registry");
        let cards = super::carded().map(|entry| entry.card());
        let expected: BTreeMap<_, _> =
            cards.map(|card| (folder.join(Card::file_name(&card.id)), card.generated())).collect();
        if std::env::var_os("ACG_WRITE_CARDS").is_some() {
            for (path, text) in &expected {
                fs::write(path, text).unwrap();
            }
        }
        let paths = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path());
        let found: BTreeMap<_, _> = paths.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect();
        assert_eq!(found, expected, "run the tests with ACG_WRITE_CARDS=1 to rewrite registry/");
    }

    #[test]
    fn every_argument_is_documented_and_every_positional_one_exists() {
        for entry in super::TABLE {
            let schema = (entry.schema)();
            let arguments = super::schema::arguments(&schema);
            assert!(!entry.card().description.is_empty(), "{}", entry.name);
            assert!(arguments.iter().all(|argument| !argument.help.is_empty()), "{}", entry.name);
            assert!(entry.positional.iter().all(|name| arguments.iter().any(|it| it.name == *name)), "{}", entry.name);
        }
    }
}
