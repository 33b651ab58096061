//! Runs a sentence model in ONNX form.

use std::fs::File;
use std::io::{self, BufReader};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use rten::{ModelOptions, RunOptions, ThreadPool};
use rten_tensor::NdTensor;
use rten_tensor::prelude::*;
use xxhash_rust::xxh3::{Xxh3, xxh3_64_with_seed};

use super::tokenizer::Tokenizer;
use super::{Vector, prose};
use crate::error::{At, Error, Result, unless_it_panics};
use crate::settings::{EmbedderChoice, Pooling};

pub(super) const TOKENIZER: &str = "tokenizer.json";

/// More than the tokens that are used can spell.
const MOST_BYTES: usize = 4096;

thread_local! {
    /// Texts are short, so one to a core beats all cores on each. The pool's thread inherits this one's priority.
    static POOL: Arc<ThreadPool> = Arc::new(ThreadPool::with_num_threads(1));
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pace {
    /// Somebody is waiting.
    AllCores,
    /// One core, when nothing else wants it.
    Background,
}

pub struct Encoder {
    model: rten::Model,
    tokenizer: Tokenizer,
    choice: EmbedderChoice,
    /// Of both files.
    pub(super) digest: i64,
}

impl Encoder {
    pub(super) fn load(folder: &Path, choice: &EmbedderChoice) -> Result<Self> {
        let (tokenizer, second) = read(&folder.join(TOKENIZER), Tokenizer::read)?;
        let (model, first) = read(&folder.join(&choice.file), |path| {
            ModelOptions::with_all_ops().prepack_weights(true).load_file(path)
        })?;
        let digest = xxh3_64_with_seed(&first.to_le_bytes(), second) as i64;
        Ok(Self { model, tokenizer, choice: choice.clone(), digest })
    }

    pub fn question(&self, text: &str) -> Result<Vector> {
        self.embed(&self.choice.query_prefix, text)
    }

    /// In the order of `texts`.
    pub fn passages(&self, texts: &[&str], pace: Pace) -> Result<Vec<Vector>> {
        let cores = if pace == Pace::AllCores { crate::store::cores() } else { 1 };
        let next = AtomicUsize::new(0);
        let work = || {
            if pace == Pace::Background {
                yield_to_others();
            }
            let taken = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            taken.map_while(|n| Some((n, self.embed(&self.choice.passage_prefix, texts.get(n)?)))).collect::<Vec<_>>()
        };
        let mut done: Vec<_> = thread::scope(|scope| {
            let workers: Vec<_> = (0..cores.min(texts.len())).map(|_| scope.spawn(work)).collect();
            workers.into_iter().flat_map(|worker| worker.join().expect("embedding catches its panics")).collect()
        });
        done.sort_by_key(|(n, _)| *n);
        done.into_iter().map(|(_, vector)| vector).collect()
    }

    fn embed(&self, prefix: &str, text: &str) -> Result<Vector> {
        let text = format!("{prefix}{}", prose::of(&text[..text.floor_char_boundary(MOST_BYTES)]));
        // A text that the tokenizer cannot read means nothing. It must not hold up the texts behind it.
        let tokens = guarded(|| self.tokenizer.tokens(&text)).or_else(|_| guarded(|| self.tokenizer.tokens("")));
        let vector = tokens.and_then(|tokens| guarded(|| self.run(tokens)));
        vector.map_err(|cause| Error::Model(format!("{} does not run as a sentence model: {cause}", self.choice.model)))
    }

    fn run(&self, tokens: Vec<i32>) -> Result<Vector, Box<dyn std::error::Error>> {
        let shape = [1, tokens.len()];
        let inputs = [
            ("input_ids", NdTensor::from_data(shape, tokens)),
            ("attention_mask", NdTensor::full(shape, 1)),
            ("token_type_ids", NdTensor::full(shape, 0)),
        ];
        let inputs = inputs.into_iter().filter_map(|(name, input)| Some((self.model.find_node(name)?, input.into())));
        let options = RunOptions::default().with_thread_pool(Some(POOL.with(Arc::clone)));
        let output = *self.model.output_ids().first().ok_or("it has no output")?;
        let [states] = self.model.run_n(inputs.collect(), [output], Some(options))?;
        let states = NdTensor::<f32, 3>::try_from(states)?;
        let mut sum = vec![0.0; states.size(2)];
        let pooled = if self.choice.pooling == Pooling::Cls { 1 } else { states.size(1) };
        for token in states.to_vec().chunks(sum.len()).take(pooled) {
            for (sum, part) in sum.iter_mut().zip(token) {
                *sum += part;
            }
        }
        Ok(Vector::towards(&sum))
    }
}

/// What `parse` makes of a file, and the file's digest.
fn read<T, E: ToString>(path: &Path, parse: impl FnOnce(&Path) -> Result<T, E>) -> Result<(T, u64)> {
    let mut digest = Xxh3::new();
    let copied =
        File::open(path).and_then(|file| io::copy(&mut BufReader::with_capacity(128 << 10, file), &mut digest));
    copied.at(path).map_err(|error| Error::Model(error.to_string()))?;
    let (digest, parsed) = (digest.digest(), guarded(|| parse(path)));
    Ok((parsed.map_err(|cause| Error::Model(format!("{} is damaged: {cause}", path.display())))?, digest))
}

/// Both libraries trust their input, so a damaged file can show as a panic.
fn guarded<T, E: ToString>(work: impl FnOnce() -> Result<T, E>) -> Result<T, String> {
    unless_it_panics(work).ok_or("it could not be read")?.map_err(|error| error.to_string())
}

/// Only Linux gives a thread a priority of its own.
fn yield_to_others() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::setpriority_process(Some(rustix::thread::gettid()), 19);
}
