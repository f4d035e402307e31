// The frame of the page: the connection, the views and the keys.

import { byId, make, plural, setText } from "./dom.js";
import { startEntity } from "./entity.js";
import { announce, call, keepFresh, on, shared, showLevel, showsReplay, turnToReplay, when } from "./game.js";
import { historyView } from "./history.js";
import { LEVEL_KEYS, showJournal, startLevel, travel } from "./level.js";
import { logView } from "./log.js";
import { mapView } from "./map.js";
import { memoryView } from "./memory.js";
import { replaysView, showReplay } from "./replays.js";
import { resourcesView } from "./resources.js";
import { systemsView } from "./systems.js";
import { traceView } from "./trace.js";
import { TRANSPORT, showTransport, startTransport } from "./transport.js";
import { startTree } from "./tree.js";

const VIEWS = {
  Map: mapView,
  Systems: systemsView,
  Memory: memoryView,
  Resources: resourcesView,
  History: historyView,
  Trace: traceView,
  Replays: replaysView,
  Log: logView,
};

/** A game that has been stopped by a signal or a debugger never answers. */
const PATIENCE_MS = 3000;

const REASONS = {
  401: "This address lacks the game’s token. Open the one that the game printed.",
  503: "The game is not running frames. This page goes on when it does.",
  gone: "The game has gone. This page reconnects by itself after a code reload; a game that is started anew prints a new address.",
};

const views = new Map();
const tabs = Object.keys(VIEWS).map((name) => make("button", { role: "tab", onclick: () => openView(name) }, name));
let viewName;
let logSeen = 0;

function openView(name) {
  viewName = name;
  if (!views.has(name)) views.set(name, VIEWS[name]());
  byId("view").replaceChildren(views.get(name).element);
  tabs.forEach((tab) => (tab.ariaSelected = tab.textContent === name));
  announce("acted");
}

function showStatus(status) {
  const isNewRun = status.run !== shared.status?.run;
  shared.status = status;
  if (isNewRun) announce("restarted");
  document.title = `${status.program} · Kiln explorer`;
  setText(byId("program"), status.program);
  setText(byId("counts"), `${plural(status.entities, "entity", "entities")} · ${when(status.frame)}${status.paused ? " · paused" : ""}`);
  showTransport(status);
  showJournal(status);
  showReplay(status);
  if (viewName === "Log") logSeen = status.logged;
  tabs.at(-1).classList.toggle("news", status.logged > logSeen);
  tabs.at(-1).classList.toggle("failing", status.failing);
}

async function refreshStatus() {
  let reason = "";
  const status = await call("status", {}, AbortSignal.timeout(PATIENCE_MS)).catch((error) => {
    if (showsReplay && error.status === 422) turnToReplay(false);
    reason = REASONS[error.name === "TimeoutError" ? 503 : error.status] ?? REASONS.gone;
  });
  setText(byId("gone"), reason);
  byId("gone").hidden = !reason;
  byId("transport").inert = Boolean(reason);
  if (status) showStatus(status);
}

function switchTheme() {
  const root = document.documentElement.dataset;
  const isDark = root.theme ? root.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.theme = localStorage.theme = isDark ? "light" : "dark";
}

const KEYS = {
  "/": () => byId("search").select(),
  " ": TRANSPORT.pause,
  ",": TRANSPORT.back,
  ".": TRANSPORT.step,
  "?": () => byId("keys").showModal(),
  e: () => [...byId("entity").querySelectorAll(":is(.card, .title) :is(input, select)")].find((own) => own.checkVisibility())?.focus(),
  g: () => showLevel(false),
  l: () => showLevel(true),
  r: TRANSPORT.record,
  t: switchTheme,
  ...Object.fromEntries(Object.keys(VIEWS).map((name, at) => [at + 1, () => openView(name)])),
};

document.onkeydown = (event) => {
  const isTyping = event.target.matches("input:is([type=text], [type=search]), select");
  if (isTyping && event.key === "Escape") byId("tree").focus();
  const isPressing = event.key === " " && event.target.matches("button, summary, [type=checkbox]");
  const journal = { z: () => travel(event.shiftKey ? "redo" : "undo"), y: () => travel("redo") };
  const plain = KEYS[event.key] ?? (shared.isInLevel && LEVEL_KEYS[event.key]);
  const action = event.ctrlKey || event.metaKey ? journal[event.key.toLowerCase()] : plain;
  if (isTyping || isPressing || event.altKey || !action) return;
  event.preventDefault();
  action();
};

// Another game's address on the same port differs only in its fragment.
onhashchange = () => location.reload();
if (localStorage.theme) document.documentElement.dataset.theme = localStorage.theme;
byId("theme").onclick = switchTheme;
byId("show-keys").onclick = KEYS["?"];
byId("tabs").append(...tabs);
on("restarted", () => {
  // The editors were made for the previous program's types.
  views.delete("Resources");
  logSeen = 0;
  openView(viewName);
});
on("view", openView);
openView("Map");
// The game stops timing its systems when nobody has asked for a while.
keepFresh(refreshStatus, () => 200, { evenIfHidden: true });
keepFresh(() => shared.status && views.get(viewName).refresh(), () => views.get(viewName).interval);
startTransport();
startTree();
startEntity();
startLevel();
