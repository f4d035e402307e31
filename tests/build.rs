//! Copies the macros' documentation to a page, whose examples this crate runs as it does the manual's.

use std::path::Path;
use std::{env, fs, io};

const MACROS: &str = "../macros/src/lib.rs";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed={MACROS}");
    let source = fs::read_to_string(MACROS)?;
    let lines = source.lines().map(|line| line.strip_prefix("/// ").unwrap_or_default());
    let folder = env::var_os("OUT_DIR").expect("Cargo sets it");
    fs::write(Path::new(&folder).join("macros.md"), lines.collect::<Vec<_>>().join("\n"))
}
