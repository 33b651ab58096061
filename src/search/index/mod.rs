//! The tantivy index of passages. It holds terms and numbers, and no text.

mod folder;
mod writer;

use std::fs;
use std::path::Path;
use std::sync::Arc;

use strum::{EnumCount, IntoStaticStr, VariantArray};
use tantivy::columnar::ColumnValues;
use tantivy::directory::MmapDirectory;
use tantivy::fieldnorm::FieldNormReader;
use tantivy::schema::{Field, IndexRecordOption};
use tantivy::{DocId, DocSet, Index, ReloadPolicy, Searcher, SegmentReader, TERMINATED, TantivyError, Term};

pub use writer::Writer;

use crate::error::{Result, unless_it_panics};
use crate::store::Stamp;

/// The numbers that a passage carries, for filtering and for finding its text.
#[derive(Debug, Clone, Copy, EnumCount, IntoStaticStr, VariantArray)]
pub enum Label {
    /// The text that it is a part of.
    Turn,
    Start,
    End,
    Session,
    /// Passages of one group are also scored together, as one long document.
    Group,
    /// Passages of one stretch are found together by their meaning.
    Stretch,
    Place,
    Harness,
    Role,
    Branch,
    Second,
}

impl Label {
    fn field(self) -> Field {
        Field::from_field_id(1 + self as u32)
    }
}

pub type Labels = [u64; Label::COUNT];

/// The schema's first field. The labels follow it, in order.
pub(super) const BODY: Field = Field::from_field_id(0);

/// One commit of the index, open for reading.
pub struct Snapshot {
    pub(super) searcher: Searcher,
    pub(super) segments: Vec<Segment>,
    /// In terms, by group.
    pub(super) group_lengths: Vec<f32>,
    stamp: Stamp,
}

pub(super) struct Segment {
    columns: Vec<Arc<dyn ColumnValues<u64>>>,
    pub lengths: FieldNormReader,
    /// Read for every posting, so it is unpacked once.
    pub groups: Vec<u32>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address {
    pub(super) segment: u32,
    pub(super) doc: DocId,
}

impl Snapshot {
    /// `None` if nothing has been indexed yet.
    pub fn open(folder: &Path) -> Result<Option<Self>> {
        let stamp = Stamp::at(&folder.join(META));
        let Some(index) = open_checked(folder)? else { return Ok(None) };
        let reader: tantivy::IndexReader = index.reader_builder().reload_policy(ReloadPolicy::Manual).try_into()?;
        let searcher = reader.searcher();
        let segments: Vec<_> = searcher.segment_readers().iter().map(Segment::open).collect::<Result<_>>()?;
        let groups = segments.iter().flat_map(|segment| &segment.groups).max().map_or(0, |last| last + 1);
        let mut group_lengths = vec![0.0; groups as usize];
        for (segment, reader) in segments.iter().zip(searcher.segment_readers()) {
            for doc in (0..reader.max_doc()).filter(|doc| !reader.is_deleted(*doc)) {
                group_lengths[segment.groups[doc as usize] as usize] += segment.lengths.fieldnorm(doc) as f32;
            }
        }
        Ok(Some(Self { searcher, segments, group_lengths, stamp }))
    }

    pub fn is_latest(&self, folder: &Path) -> bool {
        self.stamp == Stamp::at(&folder.join(META))
    }

    /// In passages.
    pub fn len(&self) -> usize {
        self.searcher.num_docs() as usize
    }

    /// In terms.
    pub fn length_of(&self, group: u32) -> f32 {
        self.group_lengths[group as usize]
    }

    /// The passages that hold `term`, in order of address.
    pub fn holding<'a>(&'a self, term: &str) -> Result<impl Iterator<Item = Address> + use<'a>> {
        self.postings(&Term::from_field_text(BODY, term))
    }

    /// The same for those with this `Turn` or `Stretch`.
    pub fn labelled(&self, label: Label, value: u64) -> Result<impl Iterator<Item = Address>> {
        self.postings(&Term::from_field_u64(label.field(), value))
    }

    fn postings<'a>(&'a self, term: &Term) -> Result<impl Iterator<Item = Address> + use<'a>> {
        let mut lists = Vec::new();
        for (segment, reader) in (0..).zip(self.searcher.segment_readers()) {
            let postings = reader.inverted_index(term.field())?.read_postings(term, IndexRecordOption::Basic);
            lists.extend(postings.map_err(TantivyError::from)?.map(|docs| (segment, reader, docs)));
        }
        Ok(lists.into_iter().flat_map(|(segment, reader, mut docs)| {
            let all = std::iter::successors(Some(docs.doc()), move |_| Some(docs.advance()));
            let alive = all.take_while(|doc| *doc != TERMINATED).filter(|doc| !reader.is_deleted(*doc));
            alive.map(move |doc| Address { segment, doc })
        }))
    }

    pub fn label(&self, passage: Address, label: Label) -> u64 {
        self.segments[passage.segment as usize].columns[label as usize].get_val(passage.doc)
    }
}

impl Segment {
    fn open(reader: &SegmentReader) -> Result<Self> {
        // Every passage has every label, so a value's row is its passage's number.
        let column = |label: &Label| Ok(reader.fast_fields().u64(label.into())?.values);
        let columns: Vec<_> = Label::VARIANTS.iter().map(column).collect::<Result<_>>()?;
        let mut groups = vec![0; reader.max_doc() as usize];
        columns[Label::Group as usize].get_range(0, &mut groups);
        let groups = groups.into_iter().map(|group| group as u32).collect();
        Ok(Self { columns, lengths: reader.get_fieldnorms_reader(BODY)?, groups })
    }
}

const META: &str = "meta.json";

/// What the last commit says of itself, or `None` if there is no sound one.
pub fn payload(folder: &Path) -> Option<String> {
    open_checked(folder).ok()??.load_metas().ok()?.payload
}

/// Reads every byte, so it is for when something has already gone wrong.
pub fn is_sound(folder: &Path) -> bool {
    matches!(open_checked(folder), Ok(Some(index)) if has_its_checksums(&index))
}

fn has_its_checksums(index: &Index) -> bool {
    guarded(|| Ok(index.validate_checksum()?)).is_ok_and(|damaged| damaged.is_empty())
}

/// Tantivy trusts its own files, so damage can show as a panic. This makes it an error.
pub fn guarded<T>(read: impl FnOnce() -> Result<T>) -> Result<T> {
    unless_it_panics(read).unwrap_or_else(|| Err(TantivyError::InternalError("it could not be read".into()).into()))
}

/// A committed file is never written again. One that is missing, or newer than the commit, has been tampered with.
fn open_checked(folder: &Path) -> Result<Option<Index>> {
    let modified = |path: &Path| fs::metadata(path).and_then(|metadata| metadata.modified()).ok();
    if modified(&folder.join(META)).is_none() {
        return Ok(None);
    }
    let index = Index::open(folder::Folder(MmapDirectory::open(folder).map_err(TantivyError::from)?))?;
    let committed = modified(&folder.join(META));
    let segments = index.searchable_segment_metas()?;
    let files = segments.iter().flat_map(|segment| {
        ["idx", "pos", "term", "store", "fast", "fieldnorm"]
            .map(|ending| format!("{}.{ending}", segment.id().uuid_string()))
    });
    let times: Vec<_> = files.map(|file| modified(&folder.join(file))).collect();
    // A later commit collects the files of this one, which is no damage.
    let is_suspect =
        times.iter().any(|time| time.is_none() || *time > committed) && committed == modified(&folder.join(META));
    if is_suspect && (times.contains(&None) || !has_its_checksums(&index)) {
        return Err(TantivyError::InternalError("a file of the index is damaged".into()).into());
    }
    Ok(Some(index))
}
