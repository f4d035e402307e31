//! A `Duration`: a number of seconds, or `(secs: 1, nanos: 500)` as serde writes it.

use std::time::Duration;

use super::schema::{any_of, of_type};
use super::{Authoring, Decoder, FieldSchema, Layers, Schemas};
use crate::syntax::{Kind, Value};

/// Reads plain digits without a float, which would round them.
fn exactly(digits: &str) -> Option<Duration> {
    let (seconds, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let is_plain = fraction.len() <= 9 && fraction.bytes().all(|byte| byte.is_ascii_digit());
    let nanos = format!("{fraction:0<9}").parse().ok().filter(|_| is_plain)?;
    Some(Duration::new(seconds.parse().ok()?, nanos))
}

impl Authoring for Duration {
    fn decode(layers: Layers<'_>, decoder: &mut Decoder<'_>) -> Option<Self> {
        let value = &layers[..1];
        let duration = match &layers[0].kind {
            Kind::Number(digits) => match exactly(digits) {
                None => Self::try_from_secs_f64(decoder.value(layers[0])?).ok(),
                exact => exact,
            },
            Kind::Record(_) | Kind::Map(_) | Kind::Named("Duration", Some(_)) => {
                decoder.check_fields(value, "Duration", &["secs", "nanos"])?;
                let seconds = decoder.field(u64::decode, value, "Duration", "secs", || Some(0));
                let nanos = decoder.field(u64::decode, value, "Duration", "nanos", || Some(0));
                Self::from_secs(seconds?).checked_add(Self::from_nanos(nanos?))
            }
            _ => None,
        };
        duration.or_else(|| decoder.mismatch("a number of seconds, zero or more", layers[0]))
    }

    fn encode(&self) -> Value<'static> {
        let digits = format!("{}.{:09}", self.as_secs(), self.subsec_nanos());
        Value::number(digits.trim_end_matches('0').trim_end_matches('.'))
    }

    fn same(&self, other: &Self) -> bool {
        self == other
    }

    fn schema(schemas: &mut Schemas) -> Value<'static> {
        let part = |name| FieldSchema { name, description: "", schema: u64::schema(schemas), default: None };
        let parts = Schemas::record_only(["secs", "nanos"].map(part).into());
        any_of([of_type("number", [("title", Value::text("seconds")), ("minimum", Value::number(0))]), parts])
    }
}
