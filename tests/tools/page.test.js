// The explorer's page in Chromium. With `SCREENSHOTS=folder`, it saves a picture of each view.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { after, afterEach, before, test } from "node:test";
import { chromium } from "playwright-core";

import { Harbour, RUN, until } from "./harbour.js";

const SCENE = "scenes/harbour.ron";
const game = new Harbour();
const problems = [];
let browser;
let page;

function findChromium() {
  const folders = process.env.PATH.split(path.delimiter);
  const candidates = ["chromium", "chromium-browser", "google-chrome"].flatMap((name) => folders.map((own) => path.join(own, name)));
  return process.env.CHROMIUM ?? candidates.find(fs.existsSync);
}

const picture = (name) => process.env.SCREENSHOTS && page.screenshot({ path: path.join(process.env.SCREENSHOTS, `${name}.png`) });
const field = (label) => page.getByLabel(label, { exact: true });
const button = (name) => page.getByRole("button", { name, exact: true });
const row = (name) => page.getByRole("treeitem", { name });
const ship = async (name) => (await game.components(name)).Ship;
const openView = (name) => page.getByRole("tab", { name }).click();
const shows = (text) => page.getByText(text).filter({ visible: true }).first().waitFor();
const written = (text, file = SCENE) => until(`${file} has ${text}`, () => game.read(file).includes(text));
const named = (name) => until(`${name} is chosen`, async () => (await field("Name").inputValue()) === name);

async function enter(label, text) {
  await field(label).fill(text);
  await field(label).press("Enter");
}

async function choose(name) {
  await row(name).click();
  await page.getByRole("heading", { name }).waitFor();
}

/** Lets another process save the scene, as an editor would. */
function saveFromOutside(old, replacement) {
  const script = "const [, file, old, text] = process.argv; fs.writeFileSync(file, fs.readFileSync(file, 'utf8').replace(old, text))";
  execFileSync(process.execPath, ["-e", script, path.join(game.folder, SCENE), old, replacement]);
}

before(async () => {
  await game.start();
  const args = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"];
  browser = await chromium.launch({ executablePath: findChromium(), args });
  page = await browser.newPage({ viewport: { width: 1360, height: 800 } });
  page.on("pageerror", (error) => problems.push(error.stack));
  page.on("dialog", (dialog) => problems.push(`a name was run as code: ${dialog.message()}`));
  page.on("console", (message) => /Content Security Policy/.test(message.text()) && problems.push(message.text()));
  page.on("request", (request) => request.url().startsWith(game.url.origin) || problems.push(`it loaded ${request.url()}`));
  page.setDefaultTimeout(60_000);
  await page.goto(game.url.href);
});
afterEach(() => assert.deepEqual(problems.splice(0), []));
after(async () => {
  await browser?.close();
  await game.remove();
});

test("the tree shows names as text, and can be walked and searched by keys", async () => {
  await row("<img src=x").waitFor();
  assert.equal(await page.locator("main img").count(), 0);
  await choose("Galleon");
  await page.keyboard.press("ArrowRight");
  await page.keyboard.press("ArrowDown");
  await page.getByRole("heading", { name: "Dinghy" }).waitFor();
  await page.keyboard.press("/");
  await page.keyboard.type("Ship.speed>0 -Escorts");
  await shows("2 entities");
  await field("Search").fill("Ship.sped > 0");
  await shows("unknown field `sped`");
  await field("Search").fill("");
});

test("each kind of value is edited, and a bad one is refused beside its field", async () => {
  await choose("Galleon");
  await enter("Ship.crew", "300");
  await shows("must be a whole number from 0 to 255");
  assert.equal(await field("Ship.crew").getAttribute("aria-invalid"), "true");
  await picture("refused");
  await field("Ship.crew").fill("12");
  await field("Ship.crew").press("Tab");
  await enter("Ship.speed", "1e999");
  await shows("give a finite number");
  await field("Ship.speed").press("Escape");
  await field("Ship.order").selectOption("Moor");
  await enter("Ship.order.Moor.berth", "3");
  await button("Remove Ship.cargo.0").click();
  await until("the tea is gone", async () => (await field("Ship.cargo.0").inputValue()) === "silk");
  await button("Add to Ship.cargo").click();
  await enter("Ship.cargo.1", "rum");
  await field("Ship.flag is set").click();
  await enter("Ship.flag.2", "0.5");
  await until("the last edit is in", async () => (await ship("galleon")).flag[2] === 0.5);
  assert.deepEqual(await ship("galleon"), { speed: 1, crew: 12, order: { Moor: { berth: 3 } }, cargo: ["silk", "rum"], flag: [0, 0, 0.5] });
  await picture("components");
});

test("relations are links both ways, and components come, go and are switched", async () => {
  await page.getByRole("button", { name: /^Frigate/ }).click();
  await page.getByRole("heading", { name: "Frigate" }).waitFor();
  await button("Galleon").waitFor();
  await button("Remove Voyage").click();
  await field("Add a component").getByRole("option", { name: "Voyage" }).waitFor({ state: "attached" });
  const before = Object.keys(await game.components("frigate"));
  await field("Add a component").press("ArrowDown");
  await button("Cancel").waitFor();
  assert.deepEqual(Object.keys(await game.components("frigate")), before, "an arrow key only chooses");
  await field("Add a component").selectOption("Voyage");
  await field("Ship is enabled").click();
  await enter("New Voyage.frames", "7");
  await button("Add").click();
  await until("it has a voyage that stands still", async () => (await game.components("frigate")).Voyage.frames === 7);
});

test("an authoring edit goes into the file, and from there into the game", async () => {
  const before = game.read(SCENE);
  await choose("Galleon");
  await button("Origin").click();
  await shows("harbour.ron:3");
  await shows("bake_ship");
  await enter("Authored Ship.crew", "-1");
  await page.locator(".refusal", { hasText: "-1" }).waitFor();
  await field("Authored Ship.crew").press("Escape");
  await enter("Authored Ship.speed", "1.5");
  await until("the ship is patched", async () => (await ship("galleon")).speed === 1.5);
  assert.equal(game.read(SCENE), before.replace("speed: 1 ", "speed: 1.5 "));
  assert.equal((await ship("galleon")).crew, 12);
  await shows("4 → 12");
  await picture("origin");
  saveFromOutside("speed: 1.5 ", "speed: 5 ");
  await until("the field under the cursor follows the save", async () => (await field("Authored Ship.speed").inputValue()) === "5");
  await field("Authored Ship.speed").press("ArrowUp");
  await until("the nudge starts from the saved value", () => game.read(SCENE).includes("speed: 6 "));
  await button("Components").click();
});

test("a level is built, tuned and undone from the page, with its comments intact", async () => {
  const files = [SCENE, "scenes/fleet/boat.ron"];
  const original = files.map((file) => game.read(file));
  await button("Level").click();
  await row("harbour.ron").click();
  await button("Add an object").click();
  await named("Object");
  await enter("Name", "Marker");
  await row("Marker").waitFor();
  await field("Add an authoring component").selectOption("Buoy");
  await enter("New Buoy.tolls", '{"ferry": 3}');
  await button("Add").click();
  await written('components: { "Buoy": (tolls: {"ferry": 3}) }');
  await enter("Authored Object.position.0", "-200");
  await written("(-200, ");
  await enter("Authored Object.position.2", "0");
  await written("(-200, 0, 0)");

  // The marker is now the leftmost dot, and the map leaves a tenth of its width free on each side.
  await button("Fit").click();
  const map = await field("Map").boundingBox();
  await until("the drag is written", async () => {
    const [x, y] = [map.x + map.width / 10, map.y + map.height / 2 - (5 * 0.8 * map.width) / 234];
    await button("Fit").click();
    await page.waitForTimeout(400);
    await page.mouse.move(x, y);
    await page.mouse.down();
    await page.mouse.move(x + 60, y + 90, { steps: 3 });
    await page.mouse.up();
    await page.waitForTimeout(400);
    return !game.read(SCENE).includes("(-200, 0, 0)");
  }, 30);
  assert.match(game.read(SCENE), /position: \(-1\d\d, 0, \d\d\)/);

  await row("Marker").click();
  await named("Marker");
  for (const key of ["d", "m", "Home", "ArrowDown", "m"]) {
    await page.getByRole("tree").press(key);
    if (key === "d") await row("Marker 2").waitFor();
  }
  await until("the copy is a child", async () => (await row("Marker 2").getAttribute("aria-level")) === "3");
  await row("Galleon").click();
  await named("Galleon");
  await enter("Name", "Flagship");
  await written('"Escort": (of: "Flagship")');

  await row("harbour.ron").click();
  await enter("Prefab", "fleet/tender.ron");
  await named("tender");
  await field("Search").fill("lamp +Buoy");
  await shows("1 object");
  await row("Lamp").click();
  await named("Lamp");
  await field("Search").fill("");
  await enter("Authored Buoy.radius", "7");
  await written('overrides: { "Launch/Lamp": (components: { "Buoy": (radius: 7) }) }');
  await page.locator(".is-changed", { hasText: "radius" }).waitFor();
  await picture("level");
  await button("To prefab: Buoy.radius").click();
  await written('"Buoy": (radius: 7)', files[1]);
  await until("the override has gone", () => !game.read(SCENE).includes("overrides"));
  await row("Marker 2").click();
  await named("Marker 2");
  await button("Delete").click();
  await until("the copy has gone", () => !game.read(SCENE).includes("Marker 2"));
  const built = game.read(SCENE);
  assert.ok(built.includes("// Three ships.") && built.includes("/* slow */"));

  saveFromOutside("Three ships", "Four ships");
  await button("Undo").click();
  await shows("saved by someone else");
  saveFromOutside("Four ships", "Three ships");
  const texts = () => files.map((file) => game.read(file)).join();
  let edits = 0;
  for (let last = texts(); last !== original.join(); last = texts(), edits++) {
    await Promise.all([page.waitForResponse("**/v1/undo"), page.getByRole("tree").press("Control+z")]);
    assert.notEqual(texts(), last);
  }
  for (const [key, wanted] of [["Control+y", built], ["Control+z", original[0]]]) {
    for (let edit = 0; edit < edits; edit++) await page.getByRole("tree").press(key);
    await until(`${key} has counted each time`, () => game.read(SCENE) === wanted);
  }
  await button("Game").click();
  await row("Galleon").waitFor();
});

test("a long name pushes nothing out of a narrow window", async () => {
  const name = "Frigate_of_the_Second_Squadron_of_the_Home_Fleet";
  const { rows: [{ entity }] } = await game.call("search", { query: "frigate" });
  await game.call("set", { entity, type: "Name", value: name });
  await page.setViewportSize({ width: 960, height: 800 });
  await choose(name);
  for (const control of [button("Despawn"), button("Keys"), page.getByRole("tab", { name: "Log" })]) {
    const isInSight = (element) => {
      const { right, top, height } = element.getBoundingClientRect();
      return element.contains(document.elementFromPoint(right - 4, top + height / 2));
    };
    assert.ok(await control.evaluate(isInSight), String(control));
  }
  await picture("narrow");
  await page.setViewportSize({ width: 1360, height: 800 });
});

test("the other views", async () => {
  await openView("Systems");
  await button("sail").click();
  await shows("Ship, Voyage, LocalTransform");
  await button("flock").click();
  await shows("its condition `has_gulls_to_come` does not hold");
  await picture("systems");
  await openView("Memory");
  await shows(/\d archetypes in/);
  await picture("memory");
  await openView("Resources");
  await enter("Harbour.toll", "5");
  await until("the toll is set", async () => (await game.resource("Harbour")).toll === 5);
  await enter("Time.max_delta", "0.25");
  await until("the time is set", async () => (await game.resource("kiln.Time")).max_delta.nanos === 250e6);
  await enter("Time.scale", "-1");
  await shows("`scale` must be from 0");
  await picture("resources");
  await openView("Log");
  await shows("Ship.speed: 1.0 -> 1.5");
  game.edit(SCENE, "crew: 1", "crow: 1");
  await shows("did you mean `crew`?");
  await picture("log");
  game.edit(SCENE, "crow: 1", "crew: 1");
});

test("a recording says who changed a value, and a search can pause it", async () => {
  await button("Record").click();
  await button("Recording").waitFor();
  const { frames } = (await game.components("galleon")).Voyage;
  await field("Search").fill(`galleon Voyage.frames>=${frames + 150}`);
  await button("Pause when this matches").click();
  await shows("Paused, because");
  assert.match(game.said, /the explorer has paused the game/);
  await field("Search").fill("");
  await choose("Galleon");
  await button("Trace Voyage.frames").click();
  await page.getByRole("cell", { name: "sail" }).nth(20).waitFor();
  await field("Plot").waitFor();
  await picture("trace");
  await button("Dismiss").click();
});

test("a click on the map chooses what is there, and a search's list is live", async () => {
  await field("Search").fill("+Ship");
  await shows("4 entities");
  for (const name of ["<img", "Galleon"]) {
    await choose(name);
    await button("Despawn").click();
    await shows("This entity is gone.");
  }
  await shows("1 entity");
  await field("Search").fill("");
  await button("Who despawned it?").click();
  await page.getByRole("row", { name: "despawned the program, an edit or a scene" }).waitFor();
  await openView("Map");
  await button("Fit").click();
  await until("the one ship that is left is chosen", async () => {
    await field("Map").click();
    return page.getByRole("heading", { name: "Frigate" }).isVisible();
  }, 20);
});

test("rewinding shows what differed, brings the ships back, and counts every key", async () => {
  const { frame, timeline } = await game.call("status");
  const isAt = (wanted) => until(`it is at frame ${wanted}`, async () => (await game.call("status")).frame === wanted);
  await openView("History");
  await shows("3 despawned");
  await picture("history");
  for (const key of ",,,,,.") await page.getByRole("tree").press(key);
  await isAt(frame - 4);
  await row("Galleon").waitFor();
  await field("Recorded frames").press("Home");
  await isAt(timeline[0]);
  await choose("Galleon");
  await enter("Ship.crew", "9");
  await shows("The timeline has branched");
  await button("Recording").click();
});

test("a million entities can be listed and searched", async () => {
  await game.call("resume");
  await game.call("set", { type: "Sky", path: "/gulls_to_come", value: 1_000_000 });
  await row(/Gull.*1,000,000/).click();
  await shows("999,900 more");
  await field("Search").fill("Gull=2000");
  await row("Gull").first().waitFor();
  await field("Search").fill("galleon");
  await shows("1 entity");
  await picture("million");
  await page.goto("about:blank");
  await game.stop();
  await game.start([...RUN, "--match"]);
  await page.goto(game.url.href);
});

test("a match is saved as a replay, which opens beside the game", async () => {
  await button("Record").click();
  await until("a second is recorded", async () => (await game.call("status")).timeline.reduce((first, last) => last - first) > 60);
  await openView("Replays");
  await enter("New file", "voyage");
  await shows(/Saved as .*voyage\.replay/);
  await enter("Replay", "voyage.replay");
  await shows("Replay: voyage.replay");
  await choose("Galleon");
  await button("Trace LocalTransform.position").click();
  await page.getByRole("cell", { name: "sail" }).nth(20).waitFor();
  await field("Recorded frames").fill(String((await game.call("status", { replay: true })).timeline[0] + 30));
  await page.setViewportSize({ width: 960, height: 800 });
  await picture("replay");
  assert.equal((await game.call("status")).paused, false);
  await button("Back to the game").click();
  await button("Recording").waitFor();
  await button("Pause").click();
  await button("Play").waitFor();
});

test("the page says when the game has been stopped", async () => {
  game.process.kill("SIGSTOP");
  await shows("The game is not running frames.").finally(() => game.process.kill("SIGCONT"));
  await page.getByText("The game is not running frames.").waitFor({ state: "hidden" });
});

test("the page outlasts a code reload, and says when the game has gone", async () => {
  await button("Light or dark").click();
  await openView("Resources");
  game.edit("src/main.rs", "toll: u16,", "toll: u16,\n    #[data(default)]\n    tariff: u8,");
  await field("Harbour.tariff").waitFor({ timeout: 120_000 });
  assert.equal((await game.call("status")).paused, true);
  await game.stop();
  await shows("The game has gone.");
  await picture("gone");
});
