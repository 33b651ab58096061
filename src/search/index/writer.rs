//! Changes the index. The caller holds the lock.

use std::path::Path;

use strum::VariantArray;
use tantivy::indexer::{IndexWriterOptions, LogMergePolicy};
use tantivy::schema::{FAST, INDEXED, IndexRecordOption, Schema, TextFieldIndexing, TextOptions};
use tantivy::tokenizer::{Token, TokenStream, Tokenizer};
use tantivy::{Index, IndexSettings, IndexWriter, TantivyDocument, Term};

use super::{BODY, Label, Labels};
use crate::error::Result;
use crate::search::{passages, tokens};
use crate::store::file;

const TOKENIZER: &str = "acg";
const MEMORY_PER_THREAD: usize = 40 << 20;
/// Below this many passages, segments count as one size. Small, so that a new turn never merges the whole index.
const SMALLEST_LAYER: u32 = 200;

pub struct Writer(IndexWriter);

impl Writer {
    /// Starts an empty index in place of whatever is in `folder`.
    pub fn create(folder: &Path, threads: usize) -> Result<Self> {
        file::remove(folder)?;
        file::create_private_folder(folder)?;
        let settings = IndexSettings { docstore_compress_dedicated_thread: false, ..IndexSettings::default() };
        Self::over(Index::builder().schema(schema()).settings(settings).create_in_dir(folder)?, threads)
    }

    /// The index is opened afresh each time: a long-lived one does not know other processes' files, and leaks them.
    pub fn open(folder: &Path, threads: usize) -> Result<Self> {
        let writer = Self::over(Index::open_in_dir(folder)?, threads)?;
        // A writer that died between a `.del` file and its commit would otherwise fail every retry.
        writer.0.garbage_collect_files().wait()?;
        Ok(writer)
    }

    fn over(index: Index, threads: usize) -> Result<Self> {
        index.tokenizers().register(TOKENIZER, Terms::default());
        let options = IndexWriterOptions::builder().num_worker_threads(threads).num_merge_threads(1);
        let writer = index.writer_with_options(options.memory_budget_per_thread(MEMORY_PER_THREAD).build())?;
        let mut policy = LogMergePolicy::default();
        policy.set_min_layer_size(SMALLEST_LAYER);
        writer.set_merge_policy(Box::new(policy));
        Ok(Self(writer))
    }

    /// Adds each passage of `text`. `Start` and `End` are filled in here.
    pub fn add(&self, text: &str, mut labels: Labels) -> Result<()> {
        for passage in passages::passages(text) {
            labels[Label::Start as usize] = passage.start as u64;
            labels[Label::End as usize] = passage.end as u64;
            self.add_whole(&text[passage], labels)?;
        }
        Ok(())
    }

    /// Adds `text` as one passage.
    pub fn add_whole(&self, text: &str, labels: Labels) -> Result<()> {
        let mut document = TantivyDocument::with_capacity(text.len() + 128);
        document.add_text(BODY, text);
        for label in Label::VARIANTS {
            document.add_u64(label.field(), labels[*label as usize]);
        }
        Ok(self.0.add_document(document).map(drop)?)
    }

    pub fn remove(&self, turn: u64) {
        self.0.delete_term(Term::from_field_u64(Label::Turn.field(), turn));
    }

    pub fn clear(&self) -> Result<()> {
        Ok(self.0.delete_all_documents().map(drop)?)
    }

    /// Publishes the changes with `payload`, and leaves no file of an earlier commit behind.
    pub fn commit(mut self, payload: &str) -> Result<()> {
        let mut commit = self.0.prepare_commit()?;
        commit.set_payload(payload);
        commit.commit()?;
        Ok(self.0.wait_merging_threads()?)
    }
}

fn schema() -> Schema {
    let mut schema = Schema::builder();
    let indexing = TextFieldIndexing::default()
        .set_tokenizer(TOKENIZER)
        .set_index_option(IndexRecordOption::WithFreqsAndPositions);
    schema.add_text_field("body", TextOptions::default().set_indexing_options(indexing));
    for label in Label::VARIANTS {
        match label {
            Label::Turn | Label::Stretch => schema.add_u64_field(label.into(), FAST | INDEXED),
            _ => schema.add_u64_field(label.into(), FAST),
        };
    }
    schema.build()
}

/// [`tokens::each`] as a tantivy tokenizer. The buffers are kept from one passage to the next.
#[derive(Clone, Default)]
struct Terms {
    letters: String,
    /// Where each term ends in `letters`, and its position.
    ends: Vec<(usize, u32)>,
    token: Token,
}

struct Stream<'a> {
    terms: &'a mut Terms,
    next: usize,
    start: usize,
}

impl Tokenizer for Terms {
    type TokenStream<'a> = Stream<'a>;

    fn token_stream<'a>(&'a mut self, text: &'a str) -> Stream<'a> {
        self.letters.clear();
        self.ends.clear();
        tokens::each(text, |token| {
            self.letters += token.term;
            self.ends.push((self.letters.len(), token.position));
        });
        Stream { terms: self, next: 0, start: 0 }
    }
}

impl TokenStream for Stream<'_> {
    fn advance(&mut self) -> bool {
        let Terms { letters, ends, token } = &mut *self.terms;
        let Some(&(end, position)) = ends.get(self.next) else { return false };
        token.text.clear();
        token.text += &letters[self.start..end];
        token.position = position as usize;
        (self.next, self.start) = (self.next + 1, end);
        true
    }

    fn token(&self) -> &Token {
        &self.terms.token
    }

    fn token_mut(&mut self) -> &mut Token {
        &mut self.terms.token
    }
}
