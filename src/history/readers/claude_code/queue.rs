//! Prompts typed while the agent was busy. In many versions the queue's own records are the only trace of them.

use serde::{Deserialize, Serialize};

use crate::history::model::Key;
use crate::history::recorder::Recorder;

/// Nobody types further ahead than this.
const MOST: usize = 32;

#[derive(Default, Serialize, Deserialize)]
pub struct Queue {
    /// Redacted, oldest first.
    waiting: Vec<String>,
    /// Those told from here. Later versions also write them as attachments.
    told: Vec<Key>,
}

impl Queue {
    /// Gives a prompt that has just been handed to the agent in mid-turn. One that is dequeued becomes a message.
    pub fn apply(&mut self, operation: &str, content: &str, out: &Recorder) -> Option<String> {
        match operation {
            "enqueue" if self.waiting.len() < MOST => self.waiting.push(out.cleaned(content)),
            "popAll" => self.waiting.clear(),
            "dequeue" if !self.waiting.is_empty() => drop(self.waiting.remove(0)),
            "remove" => {
                let content = out.cleaned(content);
                let prompt =
                    self.waiting.remove(self.waiting.iter().position(|it| content.is_empty() || *it == content)?);
                self.told.insert(0, Key::of(&prompt));
                self.told.truncate(MOST);
                // A bare command is the harness's business.
                return Some(prompt).filter(|prompt| !prompt.starts_with('/') || prompt.contains(' '));
            }
            _ => {}
        }
        None
    }

    pub fn is_untold(&mut self, prompt: &str, out: &Recorder) -> bool {
        let key = Key::of(out.cleaned(prompt));
        self.told.iter().position(|told| *told == key).map(|at| self.told.remove(at)).is_none()
    }

    /// A prompt that has turned up by itself waits no longer.
    pub fn withdraw(&mut self, prompt: &str, out: &Recorder) {
        if !self.waiting.is_empty() {
            let prompt = out.cleaned(prompt);
            self.waiting.retain(|waiting| *waiting != prompt);
        }
    }
}
