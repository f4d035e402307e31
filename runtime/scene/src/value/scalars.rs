//! `Authoring` for numbers, booleans, text, vectors and durations.

use std::str::FromStr;
use std::time::Duration;

use glam::{DVec2, DVec3, DVec4, IVec2, IVec3, IVec4, Quat, UVec2, UVec3, UVec4, Vec2, Vec3, Vec3A, Vec4};
use kiln_ecs_base::data::{Schema, ShapeId};

use super::decoder::without_name;
use super::{Authoring, Decoder, Layers};
use crate::syntax::{AXES, Fault, Kind, Value, shortened};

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

#[cold]
fn wrong_number<T>(expected: &str, found: &Value<'_>, decoder: &mut Decoder<'_>) -> Option<T> {
    match &found.kind {
        Kind::Number(digits) if parse_float::<f64>(digits).is_none() => {
            let fault = Fault::new(found.mark, format!("`{}` is not a number", shortened(digits)));
            decoder.fail(fault.with_help("write it as in `2`, `-1.5` or `1e3`, with no suffix or unit"))
        }
        _ => decoder.mismatch(expected, found),
    }
}

fn decode_integer(value: &Value<'_>, decoder: &mut Decoder<'_>, min: i128, max: i128) -> Option<i128> {
    let number = if let Kind::Number(digits) = &value.kind { parse_integer(digits) } else { None };
    let number = number.filter(|number| (min..=max).contains(number));
    number.or_else(|| wrong_number(&format!("a whole number from {min} to {max}"), value, decoder))
}

fn decode_float<F: FromStr + Into<f64> + Copy>(
    value: &Value<'_>,
    decoder: &mut Decoder<'_>,
    name: &str,
) -> Option<F> {
    let (digits, number) = match &value.kind {
        Kind::Number(digits) => (&**digits, parse_float::<F>(digits)),
        Kind::Named(word, None) => (*word, word.parse().ok()),
        _ => ("", None),
    };
    match number {
        Some(number) if number.into().is_finite() => Some(number),
        Some(_) => {
            let message = format!("{} is not a finite `{name}`", shortened(digits));
            decoder.fail(Fault::new(value.mark, message))
        }
        None => wrong_number("a number", value, decoder),
    }
}

/// Implements `Authoring` for types that are `Data` too, and so take their comparison and shape from there.
macro_rules! from_data {
    ($($($type:ident)+ => $decode:expr, $encode:expr;)*) => {$($(
        impl Authoring for $type {
            #[inline]
            fn decode(layers: Layers<'_>, decoder: &mut Decoder<'_>) -> Option<Self> {
                let decode: fn(&Value<'_>, &mut Decoder<'_>, &str) -> Option<Self> = $decode;
                decode(layers[0], decoder, stringify!($type))
            }

            #[inline]
            fn encode(&self) -> Value<'static> {
                let encode: fn(&Self) -> Value<'static> = $encode;
                encode(self)
            }

            #[inline]
            fn same(&self, other: &Self) -> bool {
                crate::Data::same(self, other)
            }

            #[inline]
            fn describe(schema: &mut Schema) -> ShapeId {
                <Self as crate::Data>::describe(schema)
            }
        }
    )+)*};
}

from_data! {
    u8 u16 u32 u64 usize i8 i16 i32 i64 isize =>
        |value, decoder, _| decode_integer(value, decoder, Self::MIN as i128, Self::MAX as i128).map(|n| n as Self),
        |number| Value::number(number);
    f32 f64 => decode_float, |number| Value::number(format_args!("{number:?}"));
    bool =>
        |value, decoder, _| match value.kind {
            Kind::Bool(truth) => Some(truth),
            _ => decoder.mismatch("`true` or `false`", value),
        },
        |truth| Kind::Bool(*truth).into();
    String =>
        |value, decoder, _| value.as_text().map(str::to_owned).or_else(|| decoder.mismatch("text in quotes", value)),
        |text| Value::text(text.clone());
    char =>
        |value, decoder, _| value.as_text().and_then(|text| text.parse().ok()).or_else(|| decoder.mismatch("one character", value)),
        |character| Value::text(character.to_string());
    Vec2 Vec3 Vec3A Vec4 Quat DVec2 DVec3 DVec4 IVec2 IVec3 IVec4 UVec2 UVec3 UVec4 =>
        |value, decoder, name| decode_vector(value, decoder, name).map(Self::from_array),
        |vector| vector.to_array().encode();
    Duration => decode_duration, encode_duration;
}

/// Reads plain digits without a float, which would round them.
fn parse_exact_seconds(digits: &str) -> Option<Duration> {
    let (seconds, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let is_plain = fraction.len() <= 9 && fraction.bytes().all(|byte| byte.is_ascii_digit());
    let nanos = format!("{fraction:0<9}").parse().ok().filter(|_| is_plain)?;
    Some(Duration::new(seconds.parse().ok()?, nanos))
}

/// A number of seconds, or `(secs: 1, nanos: 500)` as serde writes it.
fn decode_duration(value: &Value<'_>, decoder: &mut Decoder<'_>, name: &str) -> Option<Duration> {
    let duration = match &value.kind {
        Kind::Number(digits) => match parse_exact_seconds(digits) {
            None => Duration::try_from_secs_f64(decoder.value(value)?).ok(),
            exact => exact,
        },
        Kind::Record(_) | Kind::Map(_) | Kind::Named("Duration", Some(_)) => {
            decoder.check_fields(&[value], name, &["secs", "nanos"])?;
            let [secs, nanos] =
                ["secs", "nanos"].map(|part| decoder.field(u64::decode, &[value], name, part, || Some(0)));
            Duration::from_secs(secs?).checked_add(Duration::from_nanos(nanos?))
        }
        _ => None,
    };
    duration.or_else(|| decoder.mismatch("a number of seconds, zero or more", value))
}

fn encode_duration(duration: &Duration) -> Value<'static> {
    let digits = format!("{}.{:09}", duration.as_secs(), duration.subsec_nanos());
    Value::number(digits.trim_end_matches('0').trim_end_matches('.'))
}

/// `(1, 2, 3)`, or `(x: 1, y: 2, z: 3)` as other tools write it.
fn decode_vector<T: Authoring + Default, const N: usize>(
    value: &Value<'_>,
    decoder: &mut Decoder<'_>,
    name: &str,
) -> Option<[T; N]> {
    let axes = &AXES[..N];
    let lanes: [Option<T>; N] =
        if without_name(value, name).entries().is_some_and(|entries| !entries.is_empty()) {
            decoder.check_fields(&[value], name, axes)?;
            std::array::from_fn(|lane| decoder.field(T::decode, &[value], name, axes[lane], || None))
        } else {
            let items = decoder.items(value, name, N)?;
            std::array::from_fn(|lane| decoder.value(&items[lane]))
        };
    lanes.iter().all(Option::is_some).then(|| lanes.map(Option::unwrap_or_default))
}
