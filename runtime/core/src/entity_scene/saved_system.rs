//! The state of one system, as a saved game holds it, and finding that system in a later program.
//!
//! A saved state goes to the system with the same path. Failing that it goes to the system with the same name, if
//! exactly one unmatched state and one unmatched system have that name.

use foldhash::HashMap;
use kiln_ecs_base::data::{Data, DecodeTokens, Decoder, EncodeTokens, Encoder, Malformed};
use kiln_ecs_base::diagnostic::{Diagnostic, Error, ErrorKind, Result};
use kiln_ecs_base::selection::Selection;

use super::saved_world::Resuming;
use crate::component::{Registry, short_type_name};
use crate::packing::{Blobs, PackedResource, ResolvedTypes, StoredType, TypeList, check_readable};
use crate::storage::{ComponentValue, Version};
use crate::world::SystemState;

impl SystemState {
    /// Each system has a list of types of its own, so that the names of local state cannot clash between systems.
    pub(super) fn write(&self, out: &mut Encoder, tokens: &mut dyn EncodeTokens) -> Result<()> {
        if self.commands.is_some() {
            let message = "commands that wait for a later frame cannot be saved";
            let error = Error::new(ErrorKind::InvalidOperation, message);
            return Err(error.with_help("save after a frame that leaves none waiting").in_system(&self.name));
        }
        let types = TypeList::new(self.kept.iter().map(ComponentValue::ty).collect())?;
        for value in &self.kept {
            check_readable(value.ty(), value.as_ref().as_slice())
                .map_err(|error| error.in_system(&self.name))?;
        }
        let mut bytes = Vec::new();
        let state = &mut Encoder::plain(&mut bytes);
        (self.is_enabled, self.is_running, self.last_run.0).encode(state);
        types.check_migrations().map_err(|error| error.in_system(&self.name))?;
        types.write_for_save(state);
        state.put_count(self.kept.len());
        self.kept.iter().for_each(|value| PackedResource::write(value.as_ref(), &types, state, tokens));
        self.name.encode(out);
        out.put_counted(&bytes);
        Ok(())
    }
}

impl<'a> SystemState<PackedResource<'a>> {
    /// Reads the states that belong to one of the program's systems, under that system's name.
    pub(super) fn read_all(
        bytes: &mut Decoder<'a>,
        program: &Resuming<'_>,
        blobs: &mut Blobs,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Vec<Self>> {
        let states =
            bytes.take_each(|bytes| Ok::<_, Malformed>((String::decode(bytes)?, bytes.take_counted()?)))?;
        let known = &program.systems;
        let names = states.iter().map(|(name, _)| program.renamed_systems.get(name).unwrap_or(name).as_str());
        let names: Vec<_> = names.collect();
        let mut systems = Vec::new();
        for ((name, state), owner) in states.iter().zip(owners(&names, known)) {
            let state = &mut Decoder::plain(state);
            match owner {
                Some(owner) => systems.push(Self::read(state, owner, program.is_strict, blobs, warnings)?),
                None if is_worth_a_warning(state)? => warnings.push(
                    Diagnostic::warning(format!(
                        "the program has no system `{name}`, so its saved state is dropped"
                    ))
                    .with_help("if it was renamed, give its old path to `ResumeOptions::rename_system`"),
                ),
                None => {}
            }
        }
        Ok(systems)
    }

    fn read(
        state: &mut Decoder<'a>,
        owner: &SystemState,
        is_strict: bool,
        blobs: &mut Blobs,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Self> {
        let (is_enabled, is_running, last_run) = Data::decode(state)?;
        let mut registry = Registry::new(&Selection::none());
        owner.kept.iter().for_each(|value| registry.add(value.ty()));
        let stored = StoredType::read_all(state)?;
        let mut kept = Vec::new();
        for _ in 0..state.take_count()? {
            let at = state.take_count()?;
            let value = state.take_counted()?;
            let one = stored.get(at..=at).ok_or(Malformed::Reference)?;
            if registry.find_resource(one[0].name()).is_err() {
                if owner.watches_for_view && !one[0].name().starts_with("kiln.Kept") {
                    // Earlier releases saved what the change filters of presentation had seen.
                    continue;
                }
                let local = one[0].name().strip_prefix("kiln.Kept").unwrap_or(one[0].name());
                let message = format!(
                    "it no longer has a `Local{local}` or reader that it had, so that state is dropped"
                );
                warnings.push(Diagnostic::warning(message).in_system(&owner.name));
                continue;
            }
            let types = ResolvedTypes::new(one, &registry).map_err(|error| error.in_system(&owner.name))?;
            let losses = types
                .losses(&[(0, value)], is_strict, blobs)
                .map_err(|error| error.in_system(&owner.name))?;
            warnings.extend(losses.into_iter().map(|loss| loss.in_system(&owner.name)));
            kept.extend(PackedResource::of_type(0, value, &types, blobs)?);
        }
        state.finish()?;
        Ok(Self {
            name: owner.name.clone(),
            is_enabled,
            is_running,
            last_run: Version(last_run),
            watches_for_view: owner.watches_for_view,
            kept,
            commands: None,
        })
    }

    pub(super) fn decode(self, now: Version, tokens: &mut dyn DecodeTokens) -> Result<SystemState> {
        let Self { name, is_enabled, is_running, last_run, watches_for_view, kept, commands } = self;
        if last_run > now {
            return Err(Malformed::Value.into());
        }
        let kept = kept.iter().map(|value| value.decode(tokens)).collect::<Result<_>>()?;
        Ok(SystemState { name, is_enabled, is_running, last_run, watches_for_view, kept, commands })
    }
}

/// Whether a system was switched off or kept anything.
fn is_worth_a_warning(state: &mut Decoder) -> Result<bool, Malformed> {
    let (is_enabled, _is_running, _last_run): (bool, bool, u64) = Data::decode(state)?;
    Ok(!is_enabled || state.take_count()? > 0)
}

/// The system that each of the `saved` names belongs to.
fn owners<'k>(saved: &[&str], known: &'k [SystemState]) -> Vec<Option<&'k SystemState>> {
    let mut by_path: HashMap<&str, Vec<&SystemState>> = HashMap::default();
    known.iter().rev().for_each(|system| by_path.entry(&system.name).or_default().push(system));
    let mut owners: Vec<_> = saved.iter().map(|name| by_path.get_mut(name)?.pop()).collect();

    let mut by_last_name: HashMap<String, (Vec<usize>, Vec<&SystemState>)> = HashMap::default();
    for (at, name) in saved.iter().enumerate().filter(|&(at, _)| owners[at].is_none()) {
        by_last_name.entry(short_type_name(name)).or_default().0.push(at);
    }
    // A closure has no name of its own.
    for system in by_path.into_values().flatten().filter(|system| !system.name.ends_with('}')) {
        by_last_name.entry(short_type_name(&system.name)).or_default().1.push(system);
    }
    for (states, systems) in by_last_name.into_values() {
        if let ([at], [system]) = (&states[..], &systems[..]) {
            owners[*at] = Some(system);
        }
    }
    owners
}
