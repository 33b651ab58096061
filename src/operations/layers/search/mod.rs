mod find;
mod judged;
mod results;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use results::Results;

use crate::error::{Error, Result};
use crate::history::Role;
use crate::ids::{Kind, named};
use crate::operations::past::{FindActions, FindFix, ListSessions, Narrowing};
use crate::operations::{Any, Context, Effect, Operation, Reply, schema};
use crate::settings::Weights;

/// As many sessions as fit a reply, with their requests and files.
const LISTED: usize = 8;

named! {
    #[derive(Default)]
    Corpus, "something to search in" {
        #[default]
        All,
        Cards,
        History,
        Decisions,
        Actions,
    }
}

/// Find what any agent on this machine already said, decided, edited or ran, and which tools, skills and documents
/// exist. Gives the answering passage and its source.
///
/// History hits are grouped by session. A reply that begins `No strong match` lists only the nearest leads. An empty
/// query lists the latest sessions that pass the filters, and so does one that only names a time, an agent, a file,
/// a commit, a branch or a pull request.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Search {
    /// A question, keywords, an identifier, a path or a pasted error.
    ///
    /// Double quotes ask for a phrase.
    pub query: String,
    /// Default all.
    #[serde(default)]
    pub r#in: Corpus,
    /// Default this one; "*" for all.
    ///
    /// Another is named by its name, folder or remote.
    pub project: Option<String>,
    /// Default 5.
    ///
    /// At most 50.
    pub limit: Option<usize>,
    /// kind, harness, since, until, branch, session, as_of. See op:search.
    #[serde(default)]
    pub filters: Filters,
}

#[derive(Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Filters {
    /// Only cards of this kind.
    pub kind: Option<Kind>,
    /// Also cards that servers.yaml disables.
    pub include_disabled: bool,
    /// Of servers and tools, only those known to work. Stale ones that were probed before are probed again.
    pub available_only: bool,
    /// Search every project, and only favour this one.
    pub prefer_project: bool,
    /// The question that this one follows up, such as "why was it removed?" does.
    pub previous: String,
    /// False searches by words alone.
    #[serde(default = "schema::yes")]
    pub semantic: bool,
    /// The reranker for this search: jev, voyage or none. It must be of a vendor that the user has chosen.
    pub rerank: Option<String>,
    /// Ask no other machine, and no hosted model.
    pub local: bool,
    /// The local model is used even if a hosted one is chosen.
    #[serde(skip)]
    pub embeds_here: bool,
    /// Only these speakers' words are matched, if there are any.
    #[serde(skip)]
    pub roles: &'static [Role],
    #[serde(flatten)]
    pub history: Narrowing,
}

impl Default for Filters {
    fn default() -> Self {
        Self {
            kind: None,
            include_disabled: false,
            available_only: false,
            prefer_project: false,
            previous: String::new(),
            semantic: true,
            rerank: None,
            local: false,
            embeds_here: false,
            roles: &[],
            history: Narrowing::default(),
        }
    }
}

impl Operation for Search {
    const NAME: &str = "search";
    const EFFECT: Effect = Effect::Read;
    const COMMANDS: &[&str] = &["search"];
    const POSITIONAL: &[&str] = &["query"];

    type Output = Any;

    fn run(self, cx: &Context) -> Result<Any> {
        self.answer(cx, &cx.settings.ranking)
    }
}

impl Search {
    /// Without its query and project. `None` unless it is a search of history that another machine can answer.
    pub fn for_other_machines(&self) -> Option<Value> {
        let corpus = match self.r#in {
            _ if self.filters.local || self.filters.kind.is_some() || self.query.trim().is_empty() => return None,
            Corpus::Cards | Corpus::Actions => return None,
            Corpus::All => Corpus::History,
            corpus => corpus,
        };
        let mut filters = self.filters.history.for_other_machines()?;
        filters["semantic"] = self.filters.semantic.into();
        Some(json!({ "in": corpus, "limit": self.limit.map(|limit| limit.min(find::MOST_HITS)), "filters": filters }))
    }

    pub fn answer(mut self, cx: &Context, weights: &Weights) -> Result<Any> {
        if self.limit == Some(0) {
            return Err(Error::Arguments("`limit` is at least 1.".into()));
        }
        self.filters.history = self.filters.history.for_question(&self.query);
        self.r#in = match self.r#in {
            Corpus::All if self.filters.kind.is_some() => Corpus::Cards,
            Corpus::All if self.filters.history != Narrowing::default() => Corpus::History,
            corpus => corpus,
        };
        let Self { query, project, limit, filters, .. } = &self;
        // A list is by time, so it can favour no project.
        let mut project = if filters.prefer_project { Some("*".into()) } else { project.clone() };
        let (limit, narrowing) = (*limit, filters.history.clone());
        let pointed_at = match self.r#in {
            Corpus::Actions => {
                let words = FindActions {
                    query: Some(query.clone()),
                    project: project.clone(),
                    limit,
                    narrowing: narrowing.clone(),
                    ..Default::default()
                };
                let actions = cx.delegate(words)?;
                // What is in no path and no command line may be what a command printed.
                let is_prose = actions.falls_short() && query.split_whitespace().count() > 2;
                return if is_prose {
                    cx.delegate(FindFix { query: query.clone(), project, narrowing })
                } else {
                    Ok(actions)
                };
            }
            Corpus::Cards => None,
            _ if query.trim().is_empty() => Some(narrowing),
            _ if !filters.previous.is_empty() => None,
            _ => narrowing.pointed_at_by(query, cx, &mut project)?,
        };
        match pointed_at {
            Some(narrowing) => {
                cx.delegate(ListSessions { project, limit: limit.or(Some(LISTED)), narrowing, offset: 0 })
            }
            None => self.find(cx, weights).map(Any::new),
        }
    }
}
