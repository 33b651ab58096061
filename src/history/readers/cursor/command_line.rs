//! The command line's store of one chat: blobs by digest, and a root blob that lists the messages.

use std::path::Path;

use rusqlite::Connection;

use super::Chat;
use crate::crypto;
use crate::history::model::SessionFacts;
use crate::history::readers::value::{self, Fields};
use crate::history::readers::{Fallible, Halt, Sink, Unread, folder_name, sqlite};
use crate::store::database::Sql;

pub fn read(path: &Path, sink: &mut Sink) -> Fallible {
    let db = &sqlite::open(path)?;
    // It also holds a key for encryption, so no part of it goes into an error.
    let sql = "SELECT coalesce(unhex(value), value) FROM meta WHERE key = '0'";
    let Some(meta) = db.one(sql, [], |row| Ok(value::parse(sqlite::bytes(row, 0))))? else { return Ok(()) };
    let meta = meta.ok_or_else(|| Halt::unknown_format("readable `meta`"))?;
    let beside = value::read(&path.with_file_name("meta.json")).unwrap_or_default();
    let modified = sink.modified;
    let native_id = meta.given("agentId").unwrap_or(folder_name(path).into());
    let facts = SessionFacts {
        native_id,
        cwd: beside.given("cwd"),
        born: meta["createdAt"].moment(),
        ..SessionFacts::default()
    };
    sink.only_session(facts, |out| {
        let root = blob(db, meta.text("latestRootBlobId"))?;
        let mut chat = Chat::default();
        for id in first_fields(&root) {
            let bytes = blob(db, &crypto::hex(id))?;
            let message = value::parse(&bytes).unwrap_or_default();
            out.skipped.extend(message.is_null().then(|| Unread::Malformed.reason()));
            if out.session.cwd.is_none() {
                let words = message["content"].prose();
                out.session.cwd =
                    words.lines().find_map(|line| line.strip_prefix("Workspace Path: ")).map(str::to_owned);
            }
            chat.message(message.text("role"), &message["content"], out);
            // Messages have no times. All but the first are taken to be as new as the store.
            out.now = if out.events.is_empty() { out.now } else { modified };
        }
        if meta["name"] != "New Agent" {
            out.title(meta.text("name"));
        }
        Ok(())
    })
}

fn blob(db: &Connection, id: &str) -> Fallible<Vec<u8>> {
    Ok(db
        .one("SELECT data FROM blobs WHERE id = ?", [id], |row| Ok(sqlite::bytes(row, 0).to_vec()))?
        .unwrap_or_default())
}

/// The values of field 1 of a protobuf message, as far as it is well formed.
fn first_fields(mut rest: &[u8]) -> impl Iterator<Item = &[u8]> {
    fn varint(rest: &mut &[u8]) -> Option<usize> {
        let bytes = rest.split_off(..=rest.iter().take(10).position(|byte| *byte < 0x80)?)?;
        Some(bytes.iter().rev().fold(0, |value: usize, byte| value << 7 | usize::from(byte & 0x7f)))
    }
    std::iter::from_fn(move || {
        loop {
            let tag = varint(&mut rest)?;
            let length = match tag & 7 {
                0 => varint(&mut rest).map(|_| 0)?,
                1 => 8,
                2 => varint(&mut rest)?,
                5 => 4,
                _ => return None,
            };
            let value = rest.split_off(..length)?;
            if tag == 1 << 3 | 2 {
                return Some(value);
            }
        }
    })
}

#[cfg(test)]
mod tests {
    proptest::proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn what_precedes_any_bytes_is_read(tail in proptest::collection::vec(0..=255u8, 0..40)) {
            let message = [&[0x10, 0x96, 0x01, 0x0a, 2, 7, 8][..], &tail].concat();
            assert_eq!(super::first_fields(&message).collect::<Vec<_>>()[0], [7, 8]);
        }
    }
}
