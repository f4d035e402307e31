//! The memory that a scene may take, from its files to the patched world.
//!
//! A few bytes can ask for any amount of memory: through a prefab, a template, compression or a baker's loop. So every
//! stage charges an estimate to the scene's [`Budget`] *before* it makes the thing, and stops at the first refusal.

use std::ops::{Add, Sub};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

const DEFAULT_BYTES: u64 = 1 << 30;
/// What the default grows by for each byte of the scene's files, so that a scene which is large on disk still loads.
const BYTES_PER_INPUT_BYTE: u64 = 16;
/// The system is asked whether memory can be had each time that the total passes a multiple of this.
const PROBE_STEP: u64 = 64 << 20;

/// The estimates. Each counts every copy of the thing, up to the one in the running world.
pub mod cost {
    /// An object with nothing on it.
    pub const OBJECT: u64 = 640;
    /// An authoring component, and a small component that is baked from it.
    pub const COMPONENT: u64 = 384;
    /// An additional entity.
    pub const ENTITY: u64 = 512;
    /// A painted tile, and a few numbers that are baked from it.
    pub const TILE: u64 = 128;
    /// One byte of a value: as text, decoded, baked, diffed and patched.
    pub const VALUE_BYTE: u64 = 4;
    /// One encoded byte of a blob, which is never copied.
    pub const BLOB_BYTE: u64 = 2;
}

/// The stage that memory is charged to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Account {
    /// The bytes of files.
    Files,
    /// What an importer made of the scene's own file.
    Scene,
    /// What importers made of prefabs.
    Prefabs,
    /// The expanded objects, but for those that bakers place.
    Objects,
    /// What bakers made and placed.
    Baked,
}

/// How much memory a scene may take, and how much it has been charged.
#[derive(Default)]
pub struct Budget {
    /// The program's own limit.
    chosen: Option<u64>,
    /// The bytes of the scene's distinct files.
    input: AtomicU64,
    accounts: [AtomicU64; 5],
    /// Set by a refusal, so that the rest of that pass is refused at once.
    is_exhausted: AtomicBool,
}

impl Budget {
    pub(crate) fn choose(&mut self, bytes: u64) {
        self.chosen = Some(bytes);
    }

    pub(crate) fn limit(&self) -> u64 {
        self.chosen.unwrap_or_else(|| DEFAULT_BYTES + self.input.load(Relaxed) * BYTES_PER_INPUT_BYTE)
    }

    pub(crate) fn replace_input(&self, old: u64, new: u64) {
        self.input.fetch_add(new.wrapping_sub(old), Relaxed);
    }

    pub(crate) fn total(&self) -> u64 {
        self.accounts.iter().map(|account| account.load(Relaxed)).fold(0, u64::saturating_add)
    }

    fn account(&self, account: Account) -> &AtomicU64 {
        &self.accounts[account as usize]
    }

    /// Charges `bytes`, or refuses with a whole message.
    pub fn spend(&self, account: Account, bytes: u64) -> Result<(), String> {
        // The scene's file is read before a pass, while the other accounts still hold what its last version needed.
        if account == Account::Scene {
            self.check_growth(self.account(account).load(Relaxed), bytes)?;
        } else {
            self.admit(bytes)?;
        }
        self.record(account, bytes);
        Ok(())
    }

    /// Whether `bytes` more would fit. Nothing is charged.
    pub(crate) fn admit(&self, bytes: u64) -> Result<(), String> {
        if self.is_exhausted() {
            return Err(self.excess());
        }
        self.check_growth(self.total(), bytes).inspect_err(|_| self.is_exhausted.store(true, Relaxed))
    }

    fn check_growth(&self, before: u64, bytes: u64) -> Result<(), String> {
        let after = before.saturating_add(bytes);
        if after > self.limit() {
            return Err(self.excess());
        }
        // Running out of memory later would abort the process. Reserving it now touches no page, and can fail cleanly.
        if after / PROBE_STEP != before / PROBE_STEP && !can_allocate(bytes.saturating_add(2 * PROBE_STEP)) {
            return Err(format!(
                "the scene needs {} MiB of memory or more, which cannot be had",
                after >> 20
            ));
        }
        Ok(())
    }

    /// The message of a refusal.
    pub fn excess(&self) -> String {
        let limit = self.limit() >> 20;
        format!(
            "the scene passes its memory budget of {limit} MiB, which `Scene::set_memory_budget` can raise"
        )
    }

    /// Charges memory that is in use already.
    pub(crate) fn record(&self, account: Account, bytes: u64) {
        self.account(account).fetch_add(bytes, Relaxed);
    }

    pub(crate) fn refund(&self, account: Account, bytes: u64) {
        self.account(account).fetch_sub(bytes, Relaxed);
    }

    /// Replaces all that `account` has been charged.
    pub fn settle(&self, account: Account, bytes: u64) {
        self.account(account).store(bytes, Relaxed);
    }

    /// As [`settle`](Self::settle), if any growth fits.
    pub(crate) fn resize(&self, account: Account, bytes: u64) -> Result<(), String> {
        self.admit(bytes.saturating_sub(self.account(account).load(Relaxed)))?;
        self.settle(account, bytes);
        Ok(())
    }

    /// Whether something has been refused in this pass.
    pub fn is_exhausted(&self) -> bool {
        self.is_exhausted.load(Relaxed)
    }

    /// Forgets the refusal, and all that was made from the files.
    pub(crate) fn clear_derived(&self) {
        self.is_exhausted.store(false, Relaxed);
        for account in [Account::Prefabs, Account::Objects, Account::Baked] {
            self.settle(account, 0);
        }
    }

    /// The budget of a copy of the scene that has nothing expanded yet.
    pub(crate) fn for_copy(&self) -> Self {
        let copied = |number: &AtomicU64| AtomicU64::new(number.load(Relaxed));
        let copy = Self {
            chosen: self.chosen,
            input: copied(&self.input),
            accounts: self.accounts.each_ref().map(copied),
            is_exhausted: AtomicBool::new(false),
        };
        copy.clear_derived();
        copy
    }
}

fn can_allocate(bytes: u64) -> bool {
    let mut probe = Vec::<u8>::new();
    let is_granted = usize::try_from(bytes).is_ok_and(|bytes| probe.try_reserve_exact(bytes).is_ok());
    // An allocation that is never looked at may be optimised away.
    std::hint::black_box(&probe);
    is_granted
}

/// A number of objects, and the memory that they take.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Footprint {
    pub(crate) objects: u64,
    pub(crate) bytes: u64,
}

impl Footprint {
    pub(crate) const EMPTY_OBJECT: Self = Self { objects: 1, bytes: cost::OBJECT };

    pub(crate) fn times(self, copies: u64) -> Self {
        Self { objects: self.objects.saturating_mul(copies), bytes: self.bytes.saturating_mul(copies) }
    }
}

impl Add for Footprint {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            objects: self.objects.saturating_add(other.objects),
            bytes: self.bytes.saturating_add(other.bytes),
        }
    }
}

impl Sub for Footprint {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self {
            objects: self.objects.saturating_sub(other.objects),
            bytes: self.bytes.saturating_sub(other.bytes),
        }
    }
}
