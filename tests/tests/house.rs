//! The code and the manual keep the shape that the manual describes.

use std::collections::{BTreeMap, BTreeSet};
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

/// Cargo keeps the crates in order; this does the same for the modules inside each.
#[test]
fn imports_go_down_the_floors() {
    let floors = floors();
    let sources = ["../runtime/base/src", "../runtime/core/src", "../runtime/src"].map(Path::new);
    for (source, file) in
        sources.iter().flat_map(|source| files_under(source).into_iter().map(move |file| (source, file)))
    {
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
            assert!(
                imported == module || imported == "for_each_tuple" || is_below,
                "{} imports `{imported}`",
                file.display()
            );
        }
    }
}

/// The folders of `runtime` whose files must not import one another in a circle.
const WITHOUT_CIRCLES: &[&str] = &[
    "scene/src/document",
    "scene/src/formats",
    "scene/src/formats/gltf",
    "scene/src/formats/ldtk",
    "scene/src/formats/tiled",
    "scene/src/import",
    "src/baking",
    "src/baking/baker",
    "core/src/system",
    "src/baking/conversion",
    "src/cli",
    "core/src/inspect",
];

/// The code of a file, without comments and the lines that only declare modules or pass names on.
fn code_of(file: &Path) -> String {
    let text = fs::read_to_string(file).unwrap();
    let code: Vec<_> = text.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    let code = code.join("\n");
    let declares = |statement: &str| {
        let words: Vec<_> = statement.split_whitespace().collect();
        let passes_on = words.windows(2).any(|pair| pair[0].starts_with("pub") && pair[1] == "use");
        passes_on || matches!(words[..], [.., "mod", _])
    };
    code.split(';').filter(|statement| !declares(statement)).collect::<Vec<_>>().join(";")
}

fn words(code: &str) -> impl Iterator<Item = &str> {
    code.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// The names that follow `prefix` in the paths of `code`: `a`, or `a` and `b` in `{a::x, b}`.
fn names_after<'c>(code: &'c str, prefix: &str) -> Vec<&'c str> {
    let mut names = Vec::new();
    for (at, _) in code.match_indices(prefix).filter(|&(at, _)| !code[..at].ends_with("::")) {
        let rest = &code[at + prefix.len()..];
        let Some(list) = rest.strip_prefix('{') else {
            names.extend(words(rest).next());
            continue;
        };
        let mut depth = 0;
        for item in list.split(';').next().unwrap().split(',') {
            if depth == 0 {
                names.extend(words(item).next());
            }
            depth += item.matches('{').count() as i32 - item.matches('}').count() as i32;
        }
    }
    names
}

/// Which members of a folder each one imports. A member is a file or a folder, and `mod.rs` is the member `mod`.
fn imports_within(folder: &str) -> BTreeMap<String, BTreeSet<String>> {
    let root = Path::new("../runtime").join(folder);
    let member_of = |file: &Path| {
        let first = file.strip_prefix(&root).unwrap().iter().next().unwrap();
        first.to_str().unwrap().trim_end_matches(".rs").to_owned()
    };
    let files = files_under(&root);
    let members: BTreeSet<_> = files.iter().map(|file| member_of(file)).collect();

    // A name that `mod.rs` imports from a member belongs to that member.
    let mut owners: BTreeMap<_, _> =
        members.iter().map(|member| (member.as_str(), member.as_str())).collect();
    let head = fs::read_to_string(root.join("mod.rs")).unwrap();
    for import in head.split("use ").skip(1).map(|rest| rest.split(';').next().unwrap()) {
        if let Some(member) = words(import).next().and_then(|first| members.get(first)) {
            owners.extend(words(import).skip(1).map(|name| (name, member.as_str())));
        }
    }

    let mut imports = BTreeMap::<_, BTreeSet<_>>::new();
    for file in &files {
        let code = code_of(file);
        let member = member_of(file);
        let mut imported = Vec::new();
        if member == "mod" {
            let is_named = |name: &str| match members.contains(name) {
                true => !names_after(&code, &format!("{name}::")).is_empty(),
                false => name.starts_with(char::is_uppercase) && words(&code).any(|word| word == name),
            };
            imported.extend(owners.iter().filter(|(name, _)| is_named(name)).map(|(_, &owner)| owner));
        } else {
            let levels = file.strip_prefix(&root).unwrap().iter().filter(|part| *part != "mod.rs").count();
            let prefixes = [
                "super::".repeat(levels),
                format!("crate::{}::", folder.split_once("src/").unwrap().1.replace('/', "::")),
            ];
            let names = prefixes.iter().flat_map(|prefix| names_after(&code, prefix));
            imported.extend(
                names.filter(|&name| name != "super").map(|name| *owners.get(name).unwrap_or(&"mod")),
            );
        }
        let others = imported.into_iter().filter(|&other| other != member).map(str::to_owned);
        imports.entry(member.clone()).or_default().extend(others);
    }
    imports
}

/// The members that are in a circle, or between two.
fn in_circles(folder: &str) -> BTreeMap<String, BTreeSet<String>> {
    let mut imports = imports_within(folder);
    loop {
        let left = imports.clone();
        imports.values_mut().for_each(|imported| imported.retain(|other| left.contains_key(other)));
        let is_imported = |member: &String| left.values().any(|imported| imported.contains(member));
        imports.retain(|member, imported| !imported.is_empty() && is_imported(member));
        if imports == left {
            return imports;
        }
    }
}

#[test]
fn files_do_not_import_one_another_in_a_circle() {
    for folder in WITHOUT_CIRCLES {
        assert_eq!(in_circles(folder), BTreeMap::new(), "in `{folder}`");
    }
    // `Data` takes an `Encoder`, which takes `Data`. That shows that the search can find a circle.
    assert!(in_circles("base/src/data")["encode"].contains("mod"));
}

#[test]
fn every_page_is_tested_and_its_links_lead_somewhere() {
    let pages = files_under(Path::new("../docs"))
        .into_iter()
        .filter(|path| path.extension().is_some_and(|kind| kind == "md"));
    for page in pages.chain(["../README.md".into(), "../CHANGELOG.md".into()]) {
        assert!(MANUAL.iter().any(|listed| page.ends_with(listed)), "{} is not listed", page.display());
        for link in fs::read_to_string(&page).unwrap().split("](").skip(1) {
            let target = link.split([')', '#']).next().unwrap();
            let leads_somewhere = target.contains("://") || page.parent().unwrap().join(target).exists();
            assert!(leads_somewhere, "{} links to {target}", page.display());
        }
    }
}
