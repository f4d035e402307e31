//! Running an importer, and making a revision of the tree that it returns.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use glam::Vec3;
use kiln_ecs_base::diagnostic::{Diagnostic, Error, Result};
use kiln_ecs_base::sorting::StableSort;

use super::definition::{
    ComponentText, ComponentTexts, Definition, ExtraKeys, FileContext, Spots, path_of_names,
};
use super::revision::{ListPart, ReadObject, Revision};
use crate::handles::FileId;
use crate::import::{ComponentName, Import, ImportedComponent, ImportedObject, ImporterType, Source};
use crate::imported::unit_quaternion;
use crate::lazy_box::LazyBox;
use crate::limits::{MAX_DEPTH, MAX_OBJECTS, too_deep, too_many};
use crate::pose::Rotation;
use crate::report::Report;
use crate::syntax::{Fault, Mark};
use crate::value::AuthoringIndex;

/// The other files that the importer asks for go into `companions`, even if it fails.
pub(super) fn read(
    importer: &ImporterType,
    bytes: Vec<u8>,
    context: FileContext<'_>,
    companions: &mut Vec<FileId>,
) -> Result<Revision, Report> {
    let source = Source::new(context.files, context.file, String::new(), bytes.into());
    let mut import = Import::new(source, context.files, context.registry);
    let outcome = catch_unwind(AssertUnwindSafe(|| (importer.import)(&mut import))).unwrap_or_else(|panic| {
        let formatted = panic.downcast_ref::<String>().map(String::as_str);
        let message = formatted.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
        Err(Error::other(format!("`{}` panicked: {message}", importer.name)))
    });
    let cost = import.take_back_charges();
    companions.append(&mut import.opened);
    companions.stable_sort();
    companions.dedup();
    let mut builder = Builder { context, report: &mut import.report, open: Vec::new(), objects: 0 };
    match outcome.and_then(|root| builder.file(root)) {
        Ok(objects) => Ok(Revision {
            objects: vec![objects],
            objects_read: builder.objects,
            report: import.report,
            cost,
        }),
        Err(error) => {
            error.diagnostics().iter().for_each(|problem| import.report(problem.clone()));
            if !import.report.has_errors() {
                import.report(Diagnostic::error(format!("`{}` failed", importer.name)));
            }
            Err(import.report)
        }
    }
}

struct Builder<'b> {
    context: FileContext<'b>,
    report: &'b mut Report,
    /// The names of the object that is being built and of its ancestors, outermost first.
    open: Vec<Option<Arc<str>>>,
    objects: usize,
}

impl Builder<'_> {
    fn file(&mut self, mut root: ImportedObject) -> Result<Vec<ListPart>> {
        let mut top_level = std::mem::take(&mut root.children);
        if self.context.file == FileId::SCENE {
            if root.prefab.is_some() || !root.components.is_empty() || !root.attachments.is_empty() {
                top_level.push(root);
            } else {
                self.report_problems(&mut root);
            }
        } else if let ([only], None) = (&mut top_level[..], &root.id) {
            self.report_problems(&mut root);
            let own: Vec<_> = only.components.iter().filter_map(|own| self.type_of(own).ok()?).collect();
            let is_own = |component: &ImportedComponent| {
                self.type_of(component)
                    .is_ok_and(|of_type| of_type.is_some_and(|of_type| own.contains(&of_type)))
            };
            only.components.extend(root.components.into_iter().filter(|component| !is_own(component)));
            only.attachments.fill_from(&root.attachments);
        } else {
            root.children = top_level;
            top_level = vec![root];
        }
        self.objects(top_level)
    }

    fn objects(&mut self, objects: Vec<ImportedObject>) -> Result<Vec<ListPart>> {
        let mut parts = Vec::with_capacity(objects.len());
        for mut object in objects {
            self.objects += 1;
            if self.open.len() == MAX_DEPTH as usize {
                return Err(object.spot.error(too_deep()));
            } else if self.objects as u64 > MAX_OBJECTS {
                return Err(object.spot.error(too_many()));
            }
            self.open.push(object.name.as_deref().map(Arc::from));
            let children = std::mem::take(&mut object.children);
            let definition = self.definition(object)?;
            let children = self.objects(children)?;
            parts.push(ListPart::Read(ReadObject { definition, children, ..ReadObject::default() }));
            self.open.pop();
        }
        Ok(parts)
    }

    #[inline(never)] // Keeps the frames of the recursion small.
    fn definition(&mut self, mut object: ImportedObject) -> Result<Definition> {
        self.report_problems(&mut object);
        let vectors_are_finite = [object.position, object.scale].into_iter().flatten().all(Vec3::is_finite);
        if !vectors_are_finite || object.rotation.is_some_and(|rotation| !rotation.is_finite()) {
            return Err(object
                .spot
                .blame(self.in_object(Diagnostic::error("the object's pose is not finite"))));
        }
        let mut spots = Spots::new(object.spot);
        let mut components = ComponentTexts::new();
        for component in object.components {
            let problem = match self.type_of(&component) {
                Ok(None) => continue,
                Ok(Some(of_type)) if components.iter().all(|earlier| earlier.of_type() != of_type) => {
                    let offset = Some(spots.add(&component));
                    components.push(ComponentText::owned(of_type, component.text, offset));
                    continue;
                }
                // The file may name a marker that the importer adds too.
                Ok(Some(_)) if matches!(component.name, ComponentName::OfType(_)) => continue,
                Ok(Some(of_type)) => {
                    Fault::repeated(Mark::default(), self.context.registry.short_name(of_type))
                }
                Err(fault) => fault,
            };
            self.report.add(self.in_object(problem.diagnostic.at(component.spot.place())));
        }
        let FileContext { files, file, .. } = self.context;
        Ok(Definition {
            name: self.open.last().cloned().flatten(),
            position: object.position,
            rotation: object
                .rotation
                .map(|turn| Rotation::Quaternion(unit_quaternion(turn.into()).to_array())),
            scale: object.scale,
            active: object.is_active,
            is_static: object.is_static,
            components,
            extra: LazyBox::new(ExtraKeys {
                id: object.id.map(Arc::from),
                prefab: object.prefab.map(|path| (files.named(file, &path), Some(0))),
                imported: (!object.attachments.is_empty()).then(|| Arc::new(object.attachments)),
                spots: Some(Box::new(spots)),
                ..ExtraKeys::default()
            }),
        })
    }

    /// `None` for a type that is not selected.
    fn type_of(&self, component: &ImportedComponent) -> Result<Option<AuthoringIndex>, Fault> {
        match &component.name {
            ComponentName::Written(name) => self.context.registry.find(name, Mark::default()).map(Some),
            ComponentName::OfType(id) => Ok(self.context.registry.index_of(*id)),
        }
    }

    fn report_problems(&mut self, object: &mut ImportedObject) {
        for problem in object.problems.drain(..) {
            self.report.add(self.in_object(problem));
        }
    }

    fn in_object(&self, problem: Diagnostic) -> Diagnostic {
        if self.open.is_empty() {
            return problem;
        }
        problem.in_object(path_of_names(self.open.iter().rev().map(Option::as_deref)))
    }
}
