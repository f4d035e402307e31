//! The code and the manual keep the shape that the manual describes.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use kiln_tests::MANUAL;

fn files_under(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| files_under(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.to_owned()],
    }
}

/// The floor of each module, from the table in the manual.
fn floors() -> BTreeMap<String, u32> {
    let page = fs::read_to_string("../docs/architecture.md").unwrap();
    let rows = page.lines().filter_map(|line| {
        let mut cells = line.split('|').skip(1);
        Some((cells.next()?.trim().parse::<u32>().ok()?, cells.next()?))
    });
    rows.flat_map(|(floor, modules)| {
        modules.split('`').skip(1).step_by(2).map(move |name| (name.to_owned(), floor))
    })
    .collect()
}

#[test]
fn imports_go_down_the_floors() {
    let (floors, source) = (floors(), Path::new("../runtime/src"));
    for file in files_under(source) {
        let top = file.strip_prefix(source).unwrap().iter().next().unwrap();
        let module = top.to_str().unwrap().trim_end_matches(".rs");
        if module == "lib" || module == "prelude" {
            continue;
        }
        let text = fs::read_to_string(&file).unwrap();
        let code = text.lines().filter(|line| !line.trim_start().starts_with("//"));
        for path in code.flat_map(|line| line.split("crate::").skip(1)) {
            let imported = path.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap();
            let is_below = floors.get(imported).is_some_and(|floor| *floor < floors[module]);
            assert!(imported == module || is_below, "{} imports `{imported}`", file.display());
        }
    }
}

#[test]
fn every_page_is_tested_and_its_links_lead_somewhere() {
    let pages = files_under(Path::new("../docs"))
        .into_iter()
        .filter(|path| path.extension().is_some_and(|kind| kind == "md"));
    for page in pages.chain(["../README.md".into()]) {
        assert!(MANUAL.iter().any(|listed| page.ends_with(listed)), "{} is not listed", page.display());
        for link in fs::read_to_string(&page).unwrap().split("](").skip(1) {
            let target = link.split([')', '#']).next().unwrap();
            let leads_somewhere = target.contains("://") || page.parent().unwrap().join(target).exists();
            assert!(leads_somewhere, "{} links to {target}", page.display());
        }
    }
}
