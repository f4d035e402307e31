//! Stable identity.
