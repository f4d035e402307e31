// Code reload repeats the original build in any workspace, and starts the next program as the first was started.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { after, before, test } from "node:test";

import { Harbour, TARGET, until } from "./harbour.js";

const game = new Harbour();
const MAIN = "game/src/main.rs";
const harbour = () => until("it answers", () => game.resource("Harbour"));
const reloading = (edit) => game.saying(/goes on with the new code/, edit);
const manifest = (name, rest) => `[package]\nname = "${name}"\nedition = "2024"\n${rest}\n`;
const profile = '[profile.quick]\ninherits = "dev"\ndebug = false\n';
let knots = 1;

/** Saves new code, and checks that the new program has the feature that only the first command turned on. */
async function assertSameBuild() {
  assert.equal((await harbour()).has_tide, true);
  await reloading(() => game.edit("rules/src/lib.rs", `${knots}.0`, `${++knots}.0`));
  await until("the new code runs", async () => (await harbour()).knots === knots);
  assert.equal((await harbour()).has_tide, true);
}

// A virtual workspace. The game reaches Kiln through an engine, which has it under another name.
before(async () => {
  const kiln = game.read("Cargo.toml").match(/path = (".*runtime")/)[1];
  game.write("Cargo.toml", `[workspace]\nresolver = "3"\nmembers = ["game", "engine", "rules", "editor"]\n${profile}`);
  game.write("engine/Cargo.toml", manifest("engine", `[dependencies]
oven = { package = "kiln-ecs", path = ${kiln}, default-features = false, features = ["explorer", "reload"] }`));
  game.write("engine/src/lib.rs", "pub use oven as kiln_ecs;\n");
  game.write("rules/Cargo.toml", manifest("rules", "[features]\ntide = []"));
  game.write("rules/src/lib.rs", 'pub const KNOTS: f32 = 1.0;\npub const TIDE: bool = cfg!(feature = "tide");\n');
  game.write("editor/Cargo.toml", manifest("editor", '[dependencies]\nrules = { path = "../rules", features = ["tide"] }'));
  game.write("editor/src/lib.rs", "");
  game.write("game/Cargo.toml", manifest("quay", '[dependencies]\nengine = { path = "../engine" }\nlaws = { package = "rules", path = "../rules" }'));
  game.write("game/motto.txt", "fair winds");
  game.write(".cargo/config.toml", '[alias]\nsail = "run --quiet --profile quick -p quay"\n');
  game.write(MAIN, `use engine::kiln_ecs;\n${game.read("src/main.rs")}
const _: &str = include_str!("../../scenes/harbour.ron");

#[derive(Resource)]
#[resource(opaque, transient)]
struct Logbook(std::io::BufWriter<std::fs::File>);

#[system(on_destroy = sign_off)]
fn keep_watch() {}

fn sign_off(logbook: ResMut<Logbook>) {
    std::io::Write::write_all(&mut logbook.0, b"signed off;").unwrap();
}
`);
  fs.rmSync(path.join(game.folder, "src"), { recursive: true });
  game.edit(MAIN, "rules::KNOTS", "laws::KNOTS");
  game.edit(MAIN, 'cfg!(feature = "tide")', "laws::TIDE");
  game.edit(MAIN, "std::env::args().skip(1).collect()", 'vec![include_str!("../motto.txt").into()]');
  game.edit(MAIN, "let mut app = App::new()?;", `std::env::set_current_dir("scenes")?;
    let mut app = App::new()?;
    let file = std::fs::File::options().create(true).append(true).open("logbook")?;
    app.world_mut().insert_resource(Logbook(std::io::BufWriter::new(file)));`);
  game.edit(MAIN, 'open_live("scenes/harbour.ron")?;', 'open_live("harbour.ron")?;\n    std::env::set_current_dir("/")?;');
  await game.start(["sail", "--features", "laws/tide"]);
});
after(() => game.remove());

test("an alias and a feature of a renamed dependency are repeated, and so is the working directory", assertSameBuild);

test("the old program runs its destroy hooks and drops its resources", () => {
  assert.equal(game.read("scenes/logbook"), "signed off;");
});

test("a file that `include_str!` names is a source", async () => {
  await reloading(() => game.write("game/motto.txt", "following seas"));
  await until("the new text is in", async () => (await harbour()).arguments[0] === "following seas");
});

test("a live scene is patched without a build, even if the program embeds it", async () => {
  game.said = "";
  game.edit("scenes/harbour.ron", /galleon/gi, "Carrack");
  await until("the save is patched in", () => game.components("carrack"));
  const { frames } = (await game.components("carrack")).Voyage;
  await until("the game runs on", async () => (await game.components("carrack")).Voyage.frames > frames + 30);
  assert.equal(game.said, "");
});

test("`--workspace` is repeated, with the features that other members turn on", async () => {
  await game.stop();
  game.edit(MAIN, "fn keep_watch", "#[inline]\nfn keep_watch");
  game.edit("Cargo.toml", "members =", 'default-members = ["game"]\nmembers =');
  game.build(["build", "--quiet", "--profile=quick", "--workspace"]);
  await game.start([], "quick/quay");
  await assertSameBuild();
});

test("a root package outside `default-members`, with Kiln named under a profile", async () => {
  await game.stop();
  const root = game.read("game/Cargo.toml").replaceAll('"../', '"').replace('"quay"', '"pier"');
  const workspace = '[workspace]\nmembers = ["editor"]\ndefault-members = ["editor"]\nexclude = ["game"]\n';
  const program = `[[bin]]\nname = "pier"\npath = "${MAIN}"\n`;
  game.write("Cargo.toml", `${root}${program}${workspace}${profile}[profile.release.package]\nkiln-ecs.opt-level = 3\n`);
  await game.start(["run", "--quiet", "--profile=quick", "-ppier", "-Flaws/tide"]);
  await assertSameBuild();
});

test("a static library that is linked whole has a plugin's systems", { skip: process.platform !== "linux" }, () => {
  const engine = '[dependencies]\nengine = { path = "../engine" }\n';
  game.write("plugin/Cargo.toml", manifest("plugin", engine));
  game.write("plugin/src/lib.rs", `use engine::kiln_ecs::{self, prelude::*};
#[system]
fn launch(commands: &mut Commands) { commands.spawn(Name::new("Skiff")); }`);
  game.write("hull/Cargo.toml", manifest("hull", `${engine}plugin = { path = "../plugin" }\n[lib]\ncrate-type = ["staticlib"]`));
  game.write("hull/src/lib.rs", `use plugin as _;
#[unsafe(no_mangle)]
extern "C" fn entities() -> usize {
    let mut app = engine::kiln_ecs::App::new().unwrap();
    app.update().unwrap();
    app.world().len()
}`);
  game.write("host.c", "unsigned long entities(void);\nint main(void) { return entities() != 1; }\n");
  game.edit("Cargo.toml", '\nmembers = ["editor"', '\nmembers = ["editor", "hull"');
  game.build(["build", "--quiet", "--profile=quick", "-phull"]);
  const library = ["-Wl,--whole-archive", path.join(TARGET, "quick/libhull.a"), "-Wl,--no-whole-archive"];
  execFileSync("cc", ["host.c", ...library, "-lm", "-o", "host"], { cwd: game.folder });
  assert.doesNotThrow(() => execFileSync(path.join(game.folder, "host")));
});
