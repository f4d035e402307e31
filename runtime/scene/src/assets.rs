//! Data files, decoded once for all the objects that name them.

use std::any::{Any, TypeId};
use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;
use kiln_ecs_base::diagnostic::Diagnostic;

use super::files::Files;
use super::handles::{FileId, Object};
use super::syntax::{Fault, Mark, into_text, parse};
use super::value::{DecodeErased, Decoder, Links};

/// Bounds the recursion through data files that name one another.
const MAX_CHAIN: usize = 16;

pub(super) type AnyAsset = Arc<dyn Any + Send + Sync>;

#[derive(Default)]
pub(super) struct Assets {
    decoded: HashMap<(FileId, TypeId), (Result<AnyAsset, Diagnostic>, UsedFiles)>,
    /// The files that are being decoded, outermost first.
    chain: Vec<FileId>,
}

/// The files that a value was decoded from, besides its own text.
#[derive(Clone, Default)]
pub(super) struct UsedFiles {
    pub(super) data_files: BTreeSet<FileId>,
    pub(super) prefabs: BTreeSet<FileId>,
    /// Problems in data files, other than the first of each.
    pub(super) problems: Vec<Diagnostic>,
}

impl Assets {
    /// Forgets what was decoded from the `changed` files.
    pub(super) fn invalidate(&mut self, changed: &BTreeSet<FileId>) {
        if !changed.is_empty() {
            self.decoded.retain(|_, (value, used)| {
                value.is_ok() && used.data_files.is_disjoint(changed) && used.prefabs.is_disjoint(changed)
            });
        }
    }
}

/// Follows the references to files in a value that is written in the file `from`.
pub(super) struct FileLinks<'l> {
    pub(super) files: &'l Files,
    pub(super) assets: &'l mut Assets,
    pub(super) from: FileId,
    pub(super) used: UsedFiles,
}

impl FileLinks<'_> {
    #[expect(clippy::result_large_err, reason = "the outcome is cached, once for each file")]
    fn decode_file(&mut self, bytes: &[u8], decode: DecodeErased) -> Result<AnyAsset, Diagnostic> {
        let path = self.files.path(self.from);
        let text = into_text(bytes.to_vec(), &path).map_err(|diagnostic| *diagnostic)?;
        let value = parse(&text, 0).map_err(|fault| fault.locate(&path, &text))?;
        let mut decoder = Decoder::new(Some(self));
        let decoded = decode(&value, &mut decoder);
        let faults = decoder.faults.into_iter().take(super::limits::MAX_REPORTED);
        let mut problems = faults.map(|fault| fault.locate(&path, &text)).collect::<Vec<_>>().into_iter();
        let first = problems.next();
        self.used.problems.extend(problems);
        match (first, decoded) {
            (None, Some(decoded)) => Ok(decoded),
            (first, _) => Err(first.unwrap_or_else(|| Diagnostic::error("the data file cannot be decoded"))),
        }
    }
}

impl Links for FileLinks<'_> {
    fn object(&mut self, mark: Mark, _: &str) -> Result<Object, Fault> {
        let fault = Fault::new(mark, "a data file cannot refer to an object");
        Err(fault.with_help("put the reference in the component that names the file"))
    }

    fn file(&mut self, _: Mark, written: &str) -> FileId {
        self.files.named(self.from, written)
    }

    fn prefab(&mut self, mark: Mark, written: &str) -> Result<FileId, Fault> {
        let file = self.file(mark, written);
        self.used.prefabs.insert(file);
        self.files.read(file).map(|_| file).map_err(|reason| Fault::new(mark, &*reason))
    }

    fn asset(
        &mut self,
        mark: Mark,
        written: &str,
        of_type: TypeId,
        decode: DecodeErased,
    ) -> Result<AnyAsset, Fault> {
        let file = self.file(mark, written);
        self.used.data_files.insert(file);
        if self.assets.chain.contains(&file) {
            return Err(Fault::new(mark, format!("the data file `{written}` leads back to itself")));
        } else if self.assets.chain.len() == MAX_CHAIN {
            return Err(Fault::new(
                mark,
                format!("data files are nested deeper than the limit of {MAX_CHAIN}"),
            ));
        }
        if !self.assets.decoded.contains_key(&(file, of_type)) {
            let bytes = self.files.read(file).map_err(|reason| Fault::new(mark, &*reason))?;
            self.assets.chain.push(file);
            let used = UsedFiles { data_files: [file].into(), ..UsedFiles::default() };
            let mut inner = FileLinks { files: self.files, assets: self.assets, from: file, used };
            let decoded = (inner.decode_file(&bytes, decode), inner.used);
            self.assets.chain.pop();
            self.assets.decoded.insert((file, of_type), decoded);
        }
        let (value, used) = &self.assets.decoded[&(file, of_type)];
        self.used.data_files.extend(&used.data_files);
        self.used.prefabs.extend(&used.prefabs);
        let room = super::limits::MAX_REPORTED.saturating_sub(self.used.problems.len());
        self.used.problems.extend(used.problems.iter().take(room).cloned());
        value.clone().map_err(|diagnostic| Fault { mark, diagnostic: Box::new(diagnostic) })
    }
}
