// The explorer's page in Chromium. With `SCREENSHOTS=folder`, it saves a picture of each view.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { after, afterEach, before, test } from "node:test";
import { chromium } from "playwright-core";

import { Harbour, until } from "./harbour.js";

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
const shows = (text) => page.getByText(text).first().waitFor();

async function enter(label, text) {
  await field(label).fill(text);
  await field(label).press("Enter");
}

async function choose(name) {
  await row(name).click();
  await page.getByRole("heading", { name }).waitFor();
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
  await row("Dinghy").waitFor();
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
  game.edit(SCENE, "speed: 1.5 ", "speed: 5 ");
  await until("the field under the cursor follows the save", async () => (await field("Authored Ship.speed").inputValue()) === "5");
  await field("Authored Ship.speed").press("ArrowUp");
  await until("the nudge starts from the saved value", () => game.read(SCENE).includes("speed: 6 "));
  await button("Components").click();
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
  await page.getByRole("cell", { name: "sail" }).waitFor();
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

test("a click on the map chooses what is there", async () => {
  await button("Pause").click();
  await button("Play").waitFor();
  for (const name of ["<img", "Galleon"]) {
    await choose(name);
    await button("Despawn").click();
    await shows("This entity is gone.");
  }
  await openView("Map");
  await button("Fit").click();
  await until("the one ship that is left is chosen", async () => {
    await field("Map").click();
    return page.getByRole("heading", { name: "Frigate" }).isVisible();
  }, 20);
});

test("rewinding shows what differed, and brings the ships back", async () => {
  const { frame } = await game.call("status");
  await button("One frame on").click();
  await openView("History");
  await shows("3 despawned");
  await picture("history");
  await button("One frame back").click();
  await row("Galleon").waitFor();
  await field("Recorded frames").fill("0");
  await until("it has gone further back", async () => (await game.call("status")).frame < frame);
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
