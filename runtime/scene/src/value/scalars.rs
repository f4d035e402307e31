//! Numbers, truth values and text.

use std::str::FromStr;

use super::schema::of_type;
use super::{Authoring, Decoder, Layers, Schemas};
use crate::syntax::{Fault, Kind, Value, shortened};

/// A number's digits without RON's `_` and type suffix.
fn plain(digits: &str) -> String {
    let digits = digits.replace('_', "");
    let suffix = digits.rfind(['i', 'u', 'f']).filter(|&start| {
        matches!(&digits[start + 1..], "8" | "16" | "32" | "64" | "128")
            && !(digits.contains("0x") && digits[start..].starts_with('f'))
    });
    digits[..suffix.unwrap_or(digits.len())].to_owned()
}

pub(super) fn whole_number(digits: &str) -> Option<i128> {
    if let Ok(number) = digits.parse() {
        return Some(number);
    }
    let digits = plain(digits);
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

pub(super) fn real_number<F: FromStr>(digits: &str) -> Option<F> {
    let rare_spelling =
        || plain(digits).parse().ok().or_else(|| whole_number(digits)?.to_string().parse().ok());
    digits.parse().ok().or_else(rare_spelling)
}

macro_rules! integers {
    ($($integer:ty)*) => {$(
        impl Authoring for $integer {
            fn decode(layers: Layers<'_>, decoder: &mut Decoder<'_>) -> Option<Self> {
                let number = if let Kind::Number(digits) = &layers[0].kind { whole_number(digits) } else { None };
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

            fn schema(_: &mut Schemas) -> Value<'static> {
                of_type("integer", [("minimum", Self::MIN.encode()), ("maximum", Self::MAX.encode())])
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
                    Kind::Number(digits) => (&**digits, real_number::<Self>(digits)),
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

            fn schema(_: &mut Schemas) -> Value<'static> {
                of_type("number", [])
            }
        }
    )*};
}
floats!(f32 f64);

macro_rules! plain_values {
    ($($type:ty, $expected:literal, $schema:expr, $decode:expr, $encode:expr;)*) => {$(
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

            fn schema(_: &mut Schemas) -> Value<'static> {
                $schema
            }
        }
    )*};
}
plain_values! {
    bool, "`true` or `false`", of_type("boolean", []),
        |value| if let Kind::Bool(truth) = value.kind { Some(truth) } else { None },
        |truth| Kind::Bool(*truth).into();
    String, "text in quotes", of_type("string", []),
        |value| value.as_text().map(str::to_owned),
        |text| Value::text(text.clone());
    char, "one character", of_type("string", [("minLength", Value::number(1)), ("maxLength", Value::number(1))]),
        |value| value.as_text()?.parse().ok(),
        |character| Value::text(character.to_string());
}
