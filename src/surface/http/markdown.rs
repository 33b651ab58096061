//! Markdown as a tree of a few elements, for the page to build. HTML in it is text, and so are links and images, with
//! their addresses: nothing in a transcript is ever followed or loaded.

use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::{Value, json};

/// What is nested further is flattened.
const DEEPEST: usize = 24;

/// An element is a list of its name and its children. Anything else is text.
pub fn tree(text: &str) -> Value {
    let mut open = vec![(vec![json!("div")], String::new())];
    let mut flattened = 0;
    for event in
        Parser::new_ext(text, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS)
    {
        let child = match event {
            Event::Start(tag) => {
                if open.len() < DEEPEST {
                    open.push(element(tag))
                } else {
                    flattened += 1
                }
                continue;
            }
            Event::End(_) if flattened > 0 => {
                flattened -= 1;
                continue;
            }
            Event::End(_) => {
                let (mut done, address) = open.pop().unwrap_or_default();
                done.extend(
                    (!address.is_empty() && done.last() != Some(&json!(address)))
                        .then(|| json!(["small", format!(" ({address})")])),
                );
                done.into()
            }
            Event::Code(code) => json!(["code", &*code]),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => json!(&*text),
            Event::SoftBreak | Event::HardBreak => json!(["br"]),
            Event::Rule => json!(["hr"]),
            Event::TaskListMarker(is_done) => json!(if is_done { "☑ " } else { "☐ " }),
            _ => continue,
        };
        if let Some((parent, _)) = open.last_mut() {
            parent.push(child);
        }
    }
    open.pop().unwrap_or_default().0.into()
}

/// With the address that it points at, if any.
fn element(tag: Tag) -> (Vec<Value>, String) {
    let name = match &tag {
        Tag::Paragraph => "p",
        Tag::Heading { .. } => "h4",
        Tag::BlockQuote(_) => "blockquote",
        Tag::CodeBlock(_) | Tag::HtmlBlock => "pre",
        Tag::List(Some(_)) => "ol",
        Tag::List(None) => "ul",
        Tag::Item => "li",
        Tag::Table(_) => "table",
        Tag::TableHead | Tag::TableRow => "tr",
        Tag::TableCell => "td",
        Tag::Emphasis => "em",
        Tag::Strong => "strong",
        Tag::Strikethrough => "del",
        _ => "span",
    };
    let address = if let Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } = tag {
        dest_url.to_string()
    } else {
        String::new()
    };
    (vec![name.into()], address)
}
