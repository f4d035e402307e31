//! What the tests share.

/// How many cases a seeded test runs: `usual`, unless `KILN_CASES` asks for another number.
pub fn cases(usual: u64) -> u64 {
    std::env::var("KILN_CASES").map_or(usual, |text| text.parse().expect("KILN_CASES is a whole number"))
}

#[cfg(doctest)]
#[doc = include_str!(concat!(env!("OUT_DIR"), "/macros.md"))]
mod macros {}

#[cfg(doctest)]
#[doc = include_str!(concat!(env!("OUT_DIR"), "/tutorial.md"))]
mod tutorial {}

/// Compiles and runs the Rust snippets of the manual. Those that are not `standalone_crate` become one program, in which
/// `App::new` would find the systems of them all.
macro_rules! manual {
    ($($page:ident: $path:literal),* $(,)?) => {
        $(
            #[cfg(doctest)]
            #[doc = include_str!(concat!("../../", $path))]
            mod $page {}
        )*

        /// The pages whose snippets are tested, from the top of the repository. `kiln-bevy` tests its own page.
        pub const MANUAL: &[&str] = &["docs/bevy.md", "docs/tutorial.md", $($path),*];
    };
}

manual! {
    readme: "README.md",
    changelog: "CHANGELOG.md",
    architecture: "docs/architecture.md",
    baking: "docs/baking.md",
    blender: "docs/blender.md",
    code_reload: "docs/code-reload.md",
    coming_from: "docs/coming-from.md",
    compatibility: "docs/compatibility.md",
    components: "docs/components.md",
    explorer: "docs/explorer.md",
    file_format: "docs/file-format.md",
    flow: "docs/flow.md",
    importers: "docs/importers.md",
    live: "docs/live.md",
    maps: "docs/maps.md",
    matches: "docs/matches.md",
    multiplayer: "docs/multiplayer.md",
    performance: "docs/performance.md",
    queries: "docs/queries.md",
    reacting: "docs/reacting.md",
    relations: "docs/relations.md",
    sample: "docs/sample.md",
    saves: "docs/saves.md",
    scenes: "docs/scenes.md",
    streaming: "docs/streaming.md",
    systems: "docs/systems.md",
    tools: "docs/tools.md",
    transforms: "docs/transforms.md",
}
