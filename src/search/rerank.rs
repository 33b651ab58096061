//! A second opinion on the best results.

use std::cell::RefCell;
use std::time::Instant;

use crate::error::Error;
use crate::models::Document;
use crate::models::hosted::Service;

pub const RERANKED: usize = 30;
/// The local score keeps the rest of the say, since it alone knows of recency, feedback and whole sessions.
const SAY: f32 = 0.75;

pub struct Reranker<'a> {
    pub service: &'a Service,
    pub query: &'a str,
    pub until: Instant,
    /// Why the order was left as it was.
    pub failure: RefCell<Option<Error>>,
}

impl Reranker<'_> {
    /// `items` are best first, and each has a document with one window. They are left to be sorted again.
    pub fn rescore<T>(&self, items: &mut [T], documents: &[Document], score: impl Fn(&mut T) -> &mut f32) {
        if items.len() < 2 {
            return;
        }
        let passages: Vec<_> =
            documents.iter().flat_map(|it| self.service.scrubber.windows(&it.text, &it.windows)).collect();
        let opinions = match self.service.rerank(self.query, &passages, self.until) {
            Ok(opinions) => opinions,
            Err(error) => return *self.failure.borrow_mut() = Some(error),
        };
        let own = score(&mut items[0]).max(f32::EPSILON);
        let theirs = opinions.iter().copied().fold(f32::EPSILON, f32::max);
        for (item, opinion) in items.iter_mut().zip(opinions) {
            *score(item) = (1.0 - SAY) * *score(item) + SAY * own * opinion / theirs;
        }
    }
}
