//! What an agent can use, kept as Markdown cards: found in the clients' own files, and shown as a profile allows.

pub mod activation;
pub mod bootstrap;
mod card;
mod clients;
pub mod content;
mod crawl;
mod definition;
pub mod embedding;
pub mod exclusive;
mod front_matter;
mod index;
mod manifest;
mod profile;
mod rank;
pub mod recipes;
mod refresh;
mod registry;
mod server;
mod tool_cards;
pub mod usage;
mod variables;
mod view;
mod vigil;
mod wording;

pub use card::{Card, Status};
pub use crawl::{Asset, Problem};
pub use definition::{Definitions, Surroundings, Survey};
pub use front_matter::Document;
pub use index::{Entry, Index};
pub use manifest::{Manifest, Switch};
pub use profile::{Profile, Profiles};
pub use rank::{CardQuestion, Found, as_task};
pub use refresh::{Changes, Depth, Refresher, Workspace};
pub use view::Catalog;
pub use vigil::Vigil;
