//! The XML-like tags in which harnesses wrap what they add to a message.

use std::borrow::Cow;

/// What stands between the first `<tag>` and the last `</tag>`.
pub fn inside<'t>(text: &'t str, tag: &str) -> Option<&'t str> {
    let (_, rest) = text.split_once(&format!("<{tag}>"))?;
    Some(rest.rsplit_once(&format!("</{tag}>"))?.0.trim())
}

/// The name of the tag that `text` opens with.
pub fn opening_tag(text: &str) -> Option<&str> {
    let rest = text.strip_prefix('<')?;
    let (name, after) = rest.split_at(rest.find(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '-' | '_'))?);
    after.starts_with(['>', ' ', '\n']).then_some(name)
}

/// `text` without the elements named in `tags`. The words beside them stay, as does a tag that is never closed.
pub fn without<'t>(text: &'t str, tags: &[&str]) -> Cow<'t, str> {
    let mut tags = tags.to_vec();
    let (mut kept, mut done) = (String::new(), 0);
    for start in memchr::memchr_iter(b'<', text.as_bytes()) {
        let Some(tag) = opening_tag(&text[start..]).filter(|tag| start >= done && tags.contains(tag)) else { continue };
        let closing = format!("</{tag}>");
        match text[start..].find(&closing) {
            Some(length) => {
                kept += &text[done..start];
                done = start + length + closing.len();
            }
            None => tags.retain(|known| *known != tag),
        }
    }
    if done == 0 { text.into() } else { (kept + &text[done..]).into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_known_closed_elements_are_removed() {
        let text = "<note a=\"1\">x</note>fix <button>this</button><note>y</note> and <note>";
        assert_eq!(without(text, &["note"]), "fix <button>this</button> and <note>");
    }
}
