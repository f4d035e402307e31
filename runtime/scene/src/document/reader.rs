//! The grammar of scene files.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashSet;
use glam::Vec3;

use super::definition::{ComponentText, ComponentTexts, Definition, FileContext, path_of_names};
use super::revision::{ListPart, ReadObject, Revision};
use super::tree::{Document, TextSpan};
use super::unchanged::OldChildren;
use super::{counting, parallel};
use crate::handles::FileId;
use crate::limits::{MAX_DEPTH, MAX_OBJECTS, too_deep, too_many};
use crate::pose::Rotation;
use crate::report::Report;
use crate::syntax::{Fault, Kind, Mark, Parser};
use crate::value::{Authoring, AuthoringIndex, Decoder};

pub(crate) const VERSION: u32 = 1;
/// The `id` of the object that holds a file's `resources`. Its guid follows from this, so it never changes.
pub const RESOURCES_ID: &str = "$resources";
const FILE_KEYS: &[&str] = &["version", "objects", "resources", "$schema"];
const OBJECT_KEYS: &[&str] = &[
    "name",
    "position",
    "components",
    "children",
    "rotation",
    "scale",
    "id",
    "active",
    "static",
    "prefab",
    "without",
    "disabled",
    "overrides",
];
const OVERRIDE_KEYS: &[&str] = &[
    "name",
    "position",
    "components",
    "children",
    "rotation",
    "scale",
    "active",
    "static",
    "without",
    "disabled",
    "removed",
];

/// Reads `text`, skipping the objects that are unchanged from `old`. Fails if it cannot reach the end.
pub(super) fn read(text: &str, old: &Document, source: FileContext<'_>) -> Result<Revision, Report> {
    let mut reader = Reader::new(text, source);
    // A save that is about as long as the last is not counted first, since most of it will be skipped.
    let counted =
        if text.len() / 2 > old.text().len() { counting::check(text, &source.files.budget) } else { Ok(()) };
    let outcome = counted.and_then(|()| reader.file(OldChildren::top(old)));
    reader.report_faults(0);
    match outcome {
        Ok(objects) => {
            Ok(Revision { objects, objects_read: reader.objects_read, report: reader.report, cost: 0 })
        }
        Err(fault) => {
            reader.decoder.faults.push(fault);
            reader.report_faults(0);
            Err(reader.report)
        }
    }
}

/// Reads one piece of `text`, and returns its top-level objects and its total count of objects. Returns `None` unless
/// the piece holds whole objects without errors.
fn read_piece(text: &str, range: Range<usize>, source: FileContext<'_>) -> Option<(Vec<ListPart>, usize)> {
    let mut reader = Reader::new(&text[..range.end], source);
    let no_document = Document::default();
    let mut objects = Vec::new();
    reader.parser.advance(range.start);
    while reader.parser.peek().is_some() {
        objects.push(ListPart::Read(reader.object(&mut OldChildren::top(&no_document), 0, None).ok()?));
        if reader.report.has_errors() || !reader.parser.eat(b',') {
            return None;
        }
    }
    Some((objects, reader.objects_read))
}

#[cold]
fn unknown_key(mark: Mark, key: &str, known: &[&str]) -> Fault {
    let help = match key {
        "id" if known == OVERRIDE_KEYS => "refer to the object by its path of names",
        "prefab" if known == OVERRIDE_KEYS => "remove the object, and add a child that has the other prefab",
        "overrides" if known == OVERRIDE_KEYS => {
            "write the whole path as the target, as in \"Turret/Barrel\""
        }
        _ => return Fault::unknown(mark, "key", key, known),
    };
    Fault::new(mark, format!("an override cannot have `{key}`")).with_help(help)
}

struct Reader<'t> {
    text: &'t str,
    parser: Parser<'t>,
    source: FileContext<'t>,
    /// Collects the errors after which reading can go on.
    decoder: Decoder<'t>,
    report: Report,
    /// The objects that have been opened and not closed, outermost first.
    open: Vec<Definition>,
    /// The components of the object that is being read, until their number is known.
    components: Vec<ComponentText>,
    objects_read: usize,
}

impl<'t> Reader<'t> {
    fn new(text: &'t str, source: FileContext<'t>) -> Self {
        let parser = Parser::new(text);
        let decoder = Decoder::new(None);
        let report = Report::default();
        Self {
            text,
            parser,
            source,
            decoder,
            report,
            open: Vec::new(),
            components: Vec::new(),
            objects_read: 0,
        }
    }

    fn file(&mut self, mut old: OldChildren<'_>) -> Result<Vec<Vec<ListPart>>, Fault> {
        self.parser.skip_extensions()?;
        let close = self.parser.open_fields("a scene, such as `(objects: [])`")?;
        let mut objects = Vec::new();
        let mut resources = None;
        let mut seen = 0;
        while let Some((key, mark)) = self.next_key(close, FILE_KEYS, &mut seen)? {
            match key {
                "objects" => objects = self.optional(|reader| reader.top_level_objects(&mut old))?,
                "resources" => resources = self.resources(mark)?,
                "version" => match self.value::<u32>()? {
                    Some(VERSION) | None => {}
                    Some(other) => {
                        let message =
                            format!("the file has version {other}, and this program reads version {VERSION}");
                        return Err(Fault::new(mark, message).with_help("a newer version needs a newer Kiln"));
                    }
                },
                _ => drop(self.parser.skip_value()?),
            }
            self.parser.separator(close)?;
        }
        self.parser.finish()?;
        objects.push(resources.map(ListPart::Read).into_iter().collect());
        Ok(objects)
    }

    /// Reads the file's resources, as the components of one more top-level object.
    fn resources(&mut self, key: Mark) -> Result<Option<ReadObject>, Fault> {
        if self.source.file != FileId::SCENE {
            return Err(
                Fault::new(key, "a prefab cannot have `resources`").with_help("move them to the scene")
            );
        }
        let mut definition = Definition { name: Some("resources".into()), ..Definition::default() };
        definition.extra.edit().id = Some(RESOURCES_ID.into());
        definition.components = self.optional(|reader| reader.components(key.offset))?;
        let span = TextSpan { start: key.offset, length: self.parser.mark().offset - key.offset };
        Ok((!definition.components.is_empty()).then(|| ReadObject {
            definition,
            span,
            ..ReadObject::default()
        }))
    }

    /// The next of the `known` keys. Unknown keys, and repeats of a key in the bit set `seen`, are reported and
    /// skipped.
    fn next_key(
        &mut self,
        close: u8,
        known: &[&'static str],
        seen: &mut u32,
    ) -> Result<Option<(&'static str, Mark)>, Fault> {
        while !self.parser.eat(close) {
            let (key, mark) = self.parser.key()?;
            let fault = match known.iter().position(|known| *known == key) {
                Some(index) if *seen & 1 << index == 0 => {
                    *seen |= 1 << index;
                    return Ok(Some((known[index], mark)));
                }
                Some(_) => Fault::repeated(mark, &key),
                None => unknown_key(mark, &key, known),
            };
            self.decoder.faults.push(fault);
            self.parser.skip_value()?;
            self.parser.separator(close)?;
        }
        Ok(None)
    }

    /// Calls `read` for a value that may be inside `Some(…)`. `None` and `null` give the default.
    fn optional<T: Default>(&mut self, read: impl FnOnce(&mut Self) -> Result<T, Fault>) -> Result<T, Fault> {
        if self.parser.eat_none() {
            return Ok(T::default());
        }
        let is_wrapped = self.parser.eat_some();
        let value = read(self)?;
        if is_wrapped {
            self.parser.eat(b',');
            if !self.parser.eat(b')') {
                return Err(self.parser.expected("`)`"));
            }
        }
        Ok(value)
    }

    fn open_list(&mut self) -> Result<(), Fault> {
        if self.parser.eat(b'[') { Ok(()) } else { Err(self.parser.expected("a list of objects")) }
    }

    fn top_level_objects(&mut self, old: &mut OldChildren<'_>) -> Result<Vec<Vec<ListPart>>, Fault> {
        self.open_list()?;
        let mut objects = Vec::new();
        if old.is_empty() && self.parser.peek().is_some() {
            let Self { text, source, .. } = *self;
            let start = self.parser.mark().offset as usize;
            let read = parallel::read(text, start, source.workers, |range| read_piece(text, range, source));
            self.parser.advance(read.length);
            objects = read.objects;
            self.objects_read = read.objects_read;
        }
        objects.push(self.objects(old, 0)?);
        Ok(objects)
    }

    /// Reads to the end of a list that is open.
    fn objects(&mut self, old: &mut OldChildren<'_>, parent_start: u32) -> Result<Vec<ListPart>, Fault> {
        let mut parts = Vec::new();
        while !self.parser.eat(b']') {
            let start = self.parser.mark().offset - parent_start;
            if let Some((kept, length)) = old.take_unchanged(self.parser.rest(), start) {
                self.parser.advance(length);
                parts.push(kept);
            } else {
                let mut candidate = old.candidate();
                let mut object = self.object(&mut candidate, parent_start, None)?;
                object.replaces =
                    old.take_candidate(&candidate, object.definition.own_name(), self.parser.rest());
                parts.push(ListPart::Read(object));
            }
            self.parser.separator(b']')?;
        }
        Ok(parts)
    }

    /// Reads an object, or with a `target` an override.
    fn object(
        &mut self,
        old: &mut OldChildren<'_>,
        parent_start: u32,
        target: Option<&str>,
    ) -> Result<ReadObject, Fault> {
        let mark = self.parser.mark();
        self.objects_read += 1;
        if self.open.len() == MAX_DEPTH as usize {
            return Err(Fault::new(mark, too_deep()));
        } else if self.objects_read as u64 > MAX_OBJECTS {
            return Err(Fault::new(mark, too_many()));
        }
        let close = self.parser.open_fields("an object, such as `(name: \"…\")`")?;
        let depth = self.open.len();
        let first_fault = self.decoder.faults.len();
        self.open.push(target.map_or_else(Definition::default, Definition::overriding));
        let known = if target.is_some() { OVERRIDE_KEYS } else { OBJECT_KEYS };
        let mut children = Vec::new();
        let mut overrides = Vec::new();
        let mut seen = 0;
        while let Some((key, _)) = self.next_key(close, known, &mut seen)? {
            match key {
                "children" => {
                    children = self.optional(|reader| {
                        reader.open_list().and_then(|()| reader.objects(old, mark.offset))
                    })?
                }
                "overrides" => overrides = self.optional(|reader| reader.overrides(old, mark.offset))?,
                _ => self.property(key, depth, mark.offset)?,
            }
            self.parser.separator(close)?;
        }
        self.report_faults(first_fault);
        let span =
            TextSpan { start: mark.offset - parent_start, length: self.parser.mark().offset - mark.offset };
        Ok(ReadObject {
            definition: self.open.pop().unwrap_or_default(),
            span,
            children,
            overrides,
            replaces: None,
        })
    }

    fn overrides(&mut self, old: &OldChildren<'_>, start: u32) -> Result<Vec<ReadObject>, Fault> {
        let mut overrides = Vec::new();
        let close = self.parser.open_fields("overrides, such as `{ \"Turret\": (active: false) }`")?;
        let mut targets = HashSet::default();
        while !self.parser.eat(close) {
            let (target, mark) = self.parser.key()?;
            self.parser.peek();
            let entry = self.object(&mut old.none(), start, Some(&target))?;
            if targets.insert(target.clone()) {
                overrides.push(entry);
            } else {
                self.decoder.faults.push(Fault::repeated(mark, &target));
            }
            self.parser.separator(close)?;
        }
        Ok(overrides)
    }

    #[inline(never)] // Keeps the frames of the recursion small.
    fn property(&mut self, key: &str, depth: usize, start: u32) -> Result<(), Fault> {
        match key {
            "name" => self.open[depth].name = self.text()?.map(|(name, _)| name),
            "id" => self.open[depth].extra.edit().id = self.text()?.map(|(id, _)| id),
            "position" => self.open[depth].position = self.vector()?,
            "rotation" => self.open[depth].rotation = self.vector()?.map(Rotation::Degrees),
            "scale" => self.open[depth].scale = self.vector()?,
            "active" => self.open[depth].active = self.value()?,
            "static" => self.open[depth].is_static = self.value()?,
            "prefab" => {
                let FileContext { files, file, .. } = self.source;
                let link =
                    |(path, mark): (Arc<str>, Mark)| (files.named(file, &path), Some(mark.offset - start));
                self.open[depth].extra.edit().prefab = self.text()?.map(link);
            }
            "removed" => {
                let is_removed = self.value()?.unwrap_or(false);
                if let Some(entry) = &mut self.open[depth].extra.edit().as_override {
                    entry.is_removed = is_removed;
                }
            }
            "without" => self.open[depth].extra.edit().without = self.optional(Self::type_names)?,
            "disabled" => {
                self.open[depth].extra.edit().disabled =
                    self.optional(|reader| reader.type_names().map(Some))?
            }
            _ => self.open[depth].components = self.optional(|reader| reader.components(start))?,
        }
        Ok(())
    }

    /// Every key is optional, so `None` and `Some(…)` are taken too.
    fn value<T: Authoring>(&mut self) -> Result<Option<T>, Fault> {
        let value = self.parser.value()?;
        Ok(self.decoder.value::<Option<T>>(&value).flatten())
    }

    fn vector(&mut self) -> Result<Option<Vec3>, Fault> {
        self.parser.plain_floats().map_or_else(|| self.value(), |lanes| Ok(Some(Vec3::from_array(lanes))))
    }

    fn text(&mut self) -> Result<Option<(Arc<str>, Mark)>, Fault> {
        let value = self.parser.value()?;
        let text = match &value.kind {
            Kind::Text(text) => Some(Arc::from(&**text)),
            _ => self.decoder.value::<Option<String>>(&value).flatten().map(Arc::from),
        };
        Ok(text.map(|text| (text, value.mark)))
    }

    fn type_named(&mut self, name: &str, mark: Mark) -> Option<AuthoringIndex> {
        self.source.registry.find(name, mark).map_err(|fault| self.decoder.faults.push(fault)).ok()
    }

    fn type_names(&mut self) -> Result<Box<[AuthoringIndex]>, Fault> {
        let value = self.parser.value()?;
        let items = value.items().or_else(|| self.decoder.mismatch("a list of component names", &value));
        let types = items.unwrap_or_default().iter().filter_map(|item| match &item.kind {
            Kind::Text(name) => self.type_named(name, item.mark),
            Kind::Named(name, None) => self.type_named(name, item.mark),
            _ => self.decoder.mismatch("a component's name", item),
        });
        Ok(types.collect())
    }

    fn components(&mut self, start: u32) -> Result<ComponentTexts, Fault> {
        let close = self.parser.open_fields("components, such as `{ \"Name\": () }`")?;
        while !self.parser.eat(close) {
            let (name, name_mark) = self.parser.key()?;
            let (text, mark) = self.parser.skip_value()?;
            match self.type_named(&name, name_mark) {
                Some(of_type) if self.components.iter().any(|earlier| earlier.of_type() == of_type) => {
                    self.decoder.faults.push(Fault::repeated(name_mark, &name));
                }
                Some(of_type) => self.components.push(ComponentText::InFile {
                    of_type,
                    offset: mark.offset - start,
                    length: text.len() as u32,
                }),
                None => {}
            }
            self.parser.separator(close)?;
        }
        Ok(self.components.drain(..).collect())
    }

    /// Reports the faults from index `first` on, as belonging to the innermost open object.
    fn report_faults(&mut self, first: usize) {
        for fault in self.decoder.faults.drain(first..) {
            self.report.add_error(|| {
                let diagnostic = fault.locate(self.source.path, self.text);
                let names = self.open.iter().rev().map(Definition::label);
                if self.open.is_empty() { diagnostic } else { diagnostic.in_object(path_of_names(names)) }
            });
        }
    }
}
