// Code reload, on one game that goes on through all of these.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { after, before, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { Harbour, TARGET, until } from "./harbour.js";

const MAIN = "src/main.rs";
const game = new Harbour();
const galleon = () => game.components("galleon");

const saying = (words, edit) => game.saying(words, edit);
const reloading = (edit) => saying(/goes on with the new code/, edit);

async function assertStateIsKept() {
  assert.equal((await until("it answers", () => game.resource("Harbour"))).toll, 77);
  assert.deepEqual((await galleon()).Ship.cargo, ["tea", "silk", "rum"]);
}

before(async () => {
  await game.start();
  const [{ entity }] = (await game.call("search", { query: "galleon" })).rows;
  await game.call("set", { type: "Harbour", path: "/toll", value: 77 });
  await game.call("set", { entity, type: "Ship", path: "/cargo/-", value: "rum" });
});
after(() => game.remove());

test("a path dependency is followed, with the same profile, features and arguments", async () => {
  const { frames } = (await galleon()).Voyage;
  await reloading(() => game.edit("rules/src/lib.rs", "1.0", "2.0"));
  const harbour = await until("the new code runs", () => game.resource("Harbour").then((own) => own.knots === 2 && own));
  assert.deepEqual(harbour, { knots: 2, has_tide: true, arguments: ["two words", "--flag"], toll: 77 });
  assert.ok((await galleon()).Voyage.frames > frames);
});

test("a compile error is shown, and the game goes on", async () => {
  await saying(/cannot find value `framez`/, () => game.edit(MAIN, "frames += 1", "frames += framez"));
  await until("the error is an event", async () => (await game.call("log")).entries[0].text.includes("framez"));
  await assertStateIsKept();
  await reloading(() => game.edit(MAIN, "framez", "1"));
});

test("a new field with no attribute, a renamed type, a changed baker, and a system for another", async () => {
  const { frames } = (await until("it answers", galleon)).Voyage;
  await reloading(() => {
    game.edit(MAIN, "Voyage", "Trip");
    game.edit(MAIN, "struct Trip {", '#[component(alias = "Voyage")]\nstruct Trip {\n    storms: u8,');
    game.edit(MAIN, "frames: 0 }", "frames: 0, storms: 0 }");
    game.edit(MAIN, "ship.clone()", "Ship { crew: 2 * ship.crew, ..ship.clone() }");
    game.edit(MAIN, /fn describe_build[^]*?\n}\n/g, "fn blow(mut trips: Query<&mut Trip>) { trips.for_each(|trip| trip.storms = 3); }\n");
  });
  const { Trip, Ship } = await until("the new system runs", () => galleon().then((own) => own.Trip.storms === 3 && own));
  assert.ok(Trip.frames > frames);
  assert.equal(Ship.crew, 8);
  await assertStateIsKept();
});

test("a program that cannot take the state names the field, and gives the game back", async () => {
  await saying(/the old code goes on[^]*Harbour\.toll/, () => game.edit(MAIN, "toll: u16", "toll: String"));
  await assertStateIsKept();
  await reloading(() => game.edit(MAIN, "toll: String", "toll: u32"));
  await assertStateIsKept();
});

test("a save during a build is not missed", async () => {
  await saying(/building/, () => game.edit(MAIN, "storms = 3", "storms = 4"));
  game.edit(MAIN, "storms = 4", "storms = 5");
  await until("the last save runs", async () => (await galleon()).Trip.storms === 5);
  await assertStateIsKept();
  const children = execFileSync("ps", ["-eo", "ppid=,stat="], { encoding: "utf8" }).split("\n");
  assert.ok(!children.some((line) => new RegExp(`^ *${game.process.pid} +Z`).test(line)), "Cargo is waited for");
});

test("a new dependency is followed before it has ever compiled", async () => {
  await saying(/cannot find value `gale`/, () => {
    game.write("wind/Cargo.toml", '[package]\nname = "wind"\nedition = "2024"\n');
    game.write("wind/src/lib.rs", "pub const FORCE: u8 = gale;\n");
    game.edit("Cargo.toml", "[dependencies]\n", '[dependencies]\nwind = { path = "wind" }\n');
  });
  await reloading(() => game.edit("wind/src/lib.rs", "gale", "8"));
  await assertStateIsKept();
});

test("a crash in the first frame after a long pause loses nothing", async () => {
  await game.call("pause");
  await reloading(() => game.edit(MAIN, "storms = 5", 'storms = panic!("reef")'));
  await sleep(1500);
  await game.call("resume").catch(() => {});
  await game.ended;
  game.edit(MAIN, 'panic!("reef")', "5");
  await game.start();
  await assertStateIsKept();
});

test("a crash at start-up loses nothing", async () => {
  const crash = 'fn main() -> kiln_ecs::Result<()> { assert!(std::env::args().count() == 0, "shipwreck");';
  await saying(/shipwreck/, () => game.edit(MAIN, "fn main() -> kiln_ecs::Result<()> {", crash));
  await game.ended;
  game.edit(MAIN, "count() == 0", "count() > 0");
  await game.start();
  await assertStateIsKept();
});

for (const signal of ["SIGINT", "SIGKILL"]) {
  test(`${signal} during a build leaves no process`, async () => {
    const strays = () => execFileSync("ps", ["-eo", "args"], { encoding: "utf8" }).split("\n").filter((line) => line.includes(`-dir ${TARGET}`));
    await saying(/building/, () => game.edit(MAIN, "fn blow", "#[inline]\nfn blow"));
    await until("Cargo runs", () => strays().length > 0);
    await game.stop(signal);
    await until("nothing is left", () => strays().length === 0, 10);
    game.edit(MAIN, "#[inline]\n", "");
    await game.start();
  });
}
