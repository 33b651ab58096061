//! The operations on how sessions, files, commits, branches and pull requests are linked.

mod explore_lineage;
mod get_related;
mod get_topology;
mod git_hooks;
mod link_sessions;
mod traverse_artifacts;

pub use explore_lineage::ExploreLineage;
pub use get_related::GetRelated;
pub use get_topology::GetTopology;
pub use git_hooks::GitHooks;
pub use link_sessions::LinkSessions;
pub use traverse_artifacts::TraverseArtifacts;
