//! The body of a request.

use glam::Vec3;
use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};
use kiln_ecs_base::entity::Entity;
use kiln_ecs_core::reflect::parse_entity;
use serde_json::{Map, Value};

pub(in crate::explorer) struct Arguments(pub(in crate::explorer) Map<String, Value>);

pub(super) trait Argument: Sized {
    const EXPECTED: &str;

    fn read(json: &Value) -> Option<Self>;
}

macro_rules! arguments {
    ($($type:ty, $expected:literal, $read:expr;)*) => {$(
        impl Argument for $type {
            const EXPECTED: &str = $expected;

            fn read(json: &Value) -> Option<Self> {
                let read: fn(&Value) -> Option<Self> = $read;
                read(json)
            }
        }
    )*};
}

arguments! {
    bool, "true or false", Value::as_bool;
    u64, "a whole number", Value::as_u64;
    i64, "a whole number", Value::as_i64;
    Vec3, "three finite numbers", |json| {
        let lanes: [f32; 3] = serde_json::from_value(json.clone()).ok()?;
        Some(Vec3::from(lanes)).filter(|vector| vector.is_finite())
    };
    usize, "a whole number", |json| json.as_u64()?.try_into().ok();
    String, "text", |json| json.as_str().map(str::to_owned);
    Entity, "an entity, such as \"12v1\"", |json| parse_entity(json.as_str()?);
    Value, "given", |json| Some(json.clone());
}

pub(super) fn refusal(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidOperation, message)
}

impl Arguments {
    pub(super) fn get<T: Argument>(&self, name: &str) -> Result<T> {
        self.0.get(name).and_then(T::read).ok_or_else(|| refusal(format!("`{name}` must be {}", T::EXPECTED)))
    }

    pub(super) fn optional<T: Argument>(&self, name: &str) -> Result<Option<T>> {
        self.0.get(name).filter(|json| !json.is_null()).map(|_| self.get(name)).transpose()
    }
}
