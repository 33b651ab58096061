//! The operations on the catalog.

mod bootstrap;
mod list_cards;

mod load_recipe;
mod narrow_profile;
mod opening;
mod reindex;
mod save_recipe;
pub mod served_skills;
mod switches;

pub use bootstrap::Bootstrap;
pub use list_cards::ListCards;

pub use load_recipe::LoadRecipe;
pub use narrow_profile::NarrowProfile;
pub use opening::Opening;
pub use reindex::Reindex;
pub use save_recipe::SaveRecipe;
pub use switches::{Disable, Enable, card};
