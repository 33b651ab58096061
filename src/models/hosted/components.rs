//! Everything that can embed, rerank or judge.

use crate::ids::named;

named! {
    Job, "a job" { Embedder, Reranker, Judge }
}

named! {
    Vendor, "a vendor" {
        Voyage,
        Typesafe,
        /// Any endpoint that speaks OpenAI's protocol.
        Openai,
    }
}

impl Vendor {
    /// The variable that holds its key. OpenAI's own must not reach whatever endpoint is named.
    pub const fn key(self) -> &'static str {
        match self {
            Self::Voyage => "VOYAGE_API_KEY",
            Self::Typesafe => "TYPESAFE_API_KEY",
            Self::Openai => "GATEWAY_EMBED_KEY",
        }
    }
}

#[derive(Debug, serde::Serialize)]
pub struct Component {
    pub job: Job,
    pub name: &'static str,
    /// `None` for what runs here.
    pub vendor: Option<Vendor>,
    pub model: &'static str,
    /// Dollars for a million tokens.
    pub price: f64,
    /// Below the vendor's address.
    #[serde(skip)]
    pub path: &'static str,
    /// In one request.
    #[serde(skip)]
    pub most_tokens: usize,
}

pub(super) const CONTEXTUAL: &str = "/contextualizedembeddings";

const fn local(job: Job, name: &'static str) -> Component {
    Component { job, name, vendor: None, model: "", price: 0.0, path: "", most_tokens: 0 }
}

const fn embedder(name: &'static str, model: &'static str, price: f64, most_tokens: usize) -> Component {
    Component { job: Job::Embedder, name, vendor: Some(Vendor::Voyage), model, price, path: "/embeddings", most_tokens }
}

const fn reranker(name: &'static str, model: &'static str, price: f64) -> Component {
    Component { job: Job::Reranker, path: "/rerank", ..embedder(name, model, price, 600_000) }
}

const fn jev(job: Job) -> Component {
    let (vendor, path) = (Some(Vendor::Typesafe), "/v1/systemone");
    Component { job, name: "jev", vendor, model: "jev-latest", price: 0.042, path, most_tokens: 64_000 }
}

/// Each job's first runs here, and its second is what a stored key turns on.
pub const COMPONENTS: &[Component] = &[
    local(Job::Embedder, "local"),
    embedder("voyage", "voyage-4", 0.06, 320_000),
    embedder("voyage-lite", "voyage-4-lite", 0.02, 1_000_000),
    embedder("voyage-large", "voyage-4-large", 0.12, 120_000),
    embedder("voyage-code", "voyage-code-4", 0.12, 120_000),
    embedder("voyage-code-3", "voyage-code-3", 0.18, 120_000),
    Component { path: CONTEXTUAL, ..embedder("voyage-context", "voyage-context-4", 0.12, 120_000) },
    // A server on a laptop takes its time, so it is given less at once.
    Component { vendor: Some(Vendor::Openai), ..embedder("openai", "", 0.0, 64_000) },
    local(Job::Reranker, "none"),
    jev(Job::Reranker),
    reranker("voyage", "rerank-2.5", 0.05),
    reranker("voyage-lite", "rerank-2.5-lite", 0.02),
    local(Job::Judge, "heuristic"),
    jev(Job::Judge),
];

impl Component {
    pub fn all(job: Job) -> impl Iterator<Item = &'static Self> {
        COMPONENTS.iter().filter(move |component| component.job == job)
    }
}
