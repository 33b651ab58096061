//! The five tools. The first four open the same ids ever further, and only the fifth changes anything.

mod call;
mod describe;
mod load;
mod map;
mod search;

pub use call::Call;
pub use describe::Describe;
pub use load::Load;
pub use map::Map;
pub use search::{Corpus, Filters, Search};
