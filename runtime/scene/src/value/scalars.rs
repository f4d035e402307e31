//! `Authoring` for numbers, booleans, text and durations.

use std::str::FromStr;
use std::time::Duration;

use kiln_ecs_base::data::{Schema, ShapeId};

use super::{Authoring, Decoder, Layers};
use crate::syntax::{Fault, Kind, Value, shortened};

/// A number's digits without RON's `_` and type suffix.
fn bare_digits(digits: &str) -> String {
    let digits = digits.replace('_', "");
    let suffix = digits.rfind(['i', 'u', 'f']).filter(|&start| {
        matches!(&digits[start + 1..], "8" | "16" | "32" | "64" | "128")
            && !(digits.contains("0x") && digits[start..].starts_with('f'))
    });
    digits[..suffix.unwrap_or(digits.len())].to_owned()
}

pub(super) fn parse_integer(digits: &str) -> Option<i128> {
    if let Ok(number) = digits.parse() {
        return Some(number);
    }
    let digits = bare_digits(digits);
    for (prefix, radix) in [("0x", 16), ("0o", 8), ("0b", 2)] {
        if digits.trim_start_matches(['-', '+']).starts_with(prefix) {
            return i128::from_str_radix(&digits.replacen(prefix, "", 1), radix).ok();
        }
    }
    // `3.0` is read without a float, which would round a large number.
    let integral = digits.split_once('.').filter(|(_, fraction)| fraction.bytes().all(|byte| byte == b'0'));
    integral.map_or(&*digits, |(whole, _)| whole).parse().ok().or_else(|| {
        digits.parse::<f64>().ok().filter(|number| number.fract() == 0.0).map(|number| number as i128)
    })
}

pub(super) fn parse_float<F: FromStr>(digits: &str) -> Option<F> {
    let unusual_spelling =
        || bare_digits(digits).parse().ok().or_else(|| parse_integer(digits)?.to_string().parse().ok());
    digits.parse().ok().or_else(unusual_spelling)
}

macro_rules! integers {
    ($($integer:ty)*) => {$(
        impl Authoring for $integer {
            fn decode(layers: Layers<'_>, decoder: &mut Decoder<'_>) -> Option<Self> {
                let number = if let Kind::Number(digits) = &layers[0].kind { parse_integer(digits) } else { None };
                number.and_then(|number| number.try_into().ok()).or_else(|| {
                    decoder.mismatch(&format!("a whole number from {} to {}", Self::MIN, Self::MAX), layers[0])
                })
            }

            fn encode(&self) -> Value<'static> {
                Value::number(self)
            }

            fn same(&self, other: &Self) -> bool {
                self == other
            }

            fn describe(schema: &mut Schema) -> ShapeId {
                <Self as kiln_ecs_base::Data>::describe(schema)
            }
        }
    )*};
}
integers!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize);

macro_rules! floats {
    ($($float:ty)*) => {$(
        impl Authoring for $float {
            fn decode(layers: Layers<'_>, decoder: &mut Decoder<'_>) -> Option<Self> {
                let (digits, number) = match &layers[0].kind {
                    Kind::Number(digits) => (&**digits, parse_float::<Self>(digits)),
                    Kind::Named(name, None) => (*name, name.parse().ok()),
                    _ => ("", None),
                };
                match number {
                    Some(number) if number.is_finite() => Some(number),
                    Some(_) => {
                        let message = format!("{} is not a finite `{}`", shortened(digits), stringify!($float));
                        decoder.fail(Fault::new(layers[0].mark, message))
                    }
                    None => decoder.mismatch("a number", layers[0]),
                }
            }

            fn encode(&self) -> Value<'static> {
                Value::number(format_args!("{self:?}"))
            }

            fn same(&self, other: &Self) -> bool {
                self.to_bits() == other.to_bits()
            }

            fn describe(schema: &mut Schema) -> ShapeId {
                <Self as kiln_ecs_base::Data>::describe(schema)
            }
        }
    )*};
}
floats!(f32 f64);

macro_rules! plain_values {
    ($($type:ty, $expected:literal, $decode:expr, $encode:expr;)*) => {$(
        impl Authoring for $type {
            fn decode(layers: Layers<'_>, decoder: &mut Decoder<'_>) -> Option<Self> {
                let decode: fn(&Value<'_>) -> Option<Self> = $decode;
                decode(layers[0]).or_else(|| decoder.mismatch($expected, layers[0]))
            }

            fn encode(&self) -> Value<'static> {
                let encode: fn(&Self) -> Value<'static> = $encode;
                encode(self)
            }

            fn same(&self, other: &Self) -> bool {
                self == other
            }

            fn describe(schema: &mut Schema) -> ShapeId {
                <Self as kiln_ecs_base::Data>::describe(schema)
            }
        }
    )*};
}
plain_values! {
    bool, "`true` or `false`",
        |value| if let Kind::Bool(truth) = value.kind { Some(truth) } else { None },
        |truth| Kind::Bool(*truth).into();
    String, "text in quotes",
        |value| value.as_text().map(str::to_owned),
        |text| Value::text(text.clone());
    char, "one character",
        |value| value.as_text()?.parse().ok(),
        |character| Value::text(character.to_string());
}

/// Reads plain digits without a float, which would round them.
fn parse_exact_seconds(digits: &str) -> Option<Duration> {
    let (seconds, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let is_plain = fraction.len() <= 9 && fraction.bytes().all(|byte| byte.is_ascii_digit());
    let nanos = format!("{fraction:0<9}").parse().ok().filter(|_| is_plain)?;
    Some(Duration::new(seconds.parse().ok()?, nanos))
}

/// A number of seconds, or `(secs: 1, nanos: 500)` as serde writes it.
impl Authoring for Duration {
    fn decode(layers: Layers<'_>, decoder: &mut Decoder<'_>) -> Option<Self> {
        let value = &layers[..1];
        let duration = match &layers[0].kind {
            Kind::Number(digits) => match parse_exact_seconds(digits) {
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

    fn describe(schema: &mut Schema) -> ShapeId {
        <Self as kiln_ecs_base::Data>::describe(schema)
    }
}
