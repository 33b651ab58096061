//! A turn's text as it is stored.

use std::cell::RefCell;

use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ValueRef};
use zstd::bulk::{Compressor, Decompressor};

/// Below this, a frame saves less than it costs to make.
const WORTH_COMPRESSING: usize = 256;
const LEVEL: i32 = 1;

thread_local! {
    // Making a context costs more than most turns do.
    static COMPRESSOR: RefCell<Option<Compressor<'static>>> = RefCell::new(Compressor::new(LEVEL).ok());
    static DECOMPRESSOR: RefCell<Decompressor<'static>> = RefCell::default();
}

#[derive(Debug, PartialEq, Eq)]
pub enum Packed {
    Plain(String),
    Zstd(Vec<u8>),
}

impl Packed {
    pub fn new(text: String) -> Self {
        let compress = || COMPRESSOR.with_borrow_mut(|compressor| compressor.as_mut()?.compress(text.as_bytes()).ok());
        (text.len() >= WORTH_COMPRESSING).then(compress).flatten().map_or(Self::Plain(text), Self::Zstd)
    }
}

impl rusqlite::ToSql for Packed {
    fn to_sql(&self, to: rusqlite::types::Assign) -> rusqlite::Result<()> {
        match self {
            Self::Plain(text) => text.to_sql(to),
            Self::Zstd(frame) => frame.to_sql(to),
        }
    }
}

/// Reads a column of [`Packed`] back as text.
pub struct Unpacked(pub String);

impl FromSql for Unpacked {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        let ValueRef::Blob(frame) = value else { return String::column_result(value).map(Self) };
        let length = zstd::zstd_safe::get_frame_content_size(frame).ok().flatten().unwrap_or_default();
        let bytes = DECOMPRESSOR.with_borrow_mut(|decompressor| decompressor.decompress(frame, length as usize));
        String::from_utf8(bytes.map_err(FromSqlError::other)?).map(Self).map_err(FromSqlError::other)
    }
}
