//! Any serde value, in a form that describes itself.

use kiln_ecs_macros::Data;

/// As in JSON, a struct is a map, a tuple a list, and a wrapper its content. A unit variant is its name, and any
/// other variant a map from its name to its content. Unlike JSON, it keeps every number, key and `Some` exactly.
///
/// Files depend on the names of the variants.
#[derive(Data, Clone)]
pub enum SerdeValue {
    Unit,
    Bool(bool),
    Char(char),
    U8(u8),
    U16(u16),
    U32(u32),
    U64(u64),
    U128(u128),
    I8(i8),
    I16(i16),
    I32(i32),
    I64(i64),
    I128(i128),
    F32(f32),
    F64(f64),
    Text(String),
    Bytes(Vec<u8>),
    None,
    Some(Box<SerdeValue>),
    List(Vec<SerdeValue>),
    Map(Vec<(SerdeValue, SerdeValue)>),
    /// Why a value would not be serialised. It cannot be read, so no file is written with it.
    Failure(String),
}
