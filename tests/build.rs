//! Makes pages whose examples this crate runs as it does the manual's: the macros' documentation, and the tutorial's
//! program as it stands after each step.

use std::path::Path;
use std::{env, fs, io};

const MACROS: &str = "../macros/src/lib.rs";
const TUTORIAL: &str = "../docs/tutorial.md";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed={MACROS}");
    println!("cargo::rerun-if-changed={TUTORIAL}");
    let folder = env::var_os("OUT_DIR").expect("Cargo sets it");
    let folder = Path::new(&folder);

    let source = fs::read_to_string(MACROS)?;
    let lines = source.lines().map(|line| line.strip_prefix("/// ").unwrap_or_default());
    fs::write(folder.join("macros.md"), lines.collect::<Vec<_>>().join("\n"))?;
    fs::write(folder.join("tutorial.md"), programs_of(&fs::read_to_string(TUTORIAL)?))
}

/// Follows the tutorial as its reader does: a block replaces the earlier one that starts with the same function, and
/// any other block is added.
fn programs_of(tutorial: &str) -> String {
    let tutorial = tutorial.replace("\r\n", "\n");
    let mut blocks = Vec::new();
    let mut page = String::new();
    for step in tutorial.split("\n## ").filter(|step| step.contains("```rust\n")) {
        for block in step.split("```rust\n").skip(1).filter_map(|rest| rest.split("```").next()) {
            blocks.retain(|&earlier| first_function(earlier) != first_function(block));
            blocks.push(block);
        }
        page += &format!("```no_run\n{}```\n\n", blocks.join("\n"));
    }
    page
}

fn first_function(block: &str) -> Option<&str> {
    block.split_once("fn ")?.1.split('(').next()
}
