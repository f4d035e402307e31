// The frame of the page: the connection, the views and the keys.

import { byId, count, make, plural, setText } from "./dom.js";
import { startEntity } from "./entity.js";
import { announce, call, keepFresh, on, shared } from "./game.js";
import { historyView } from "./history.js";
import { logView } from "./log.js";
import { mapView } from "./map.js";
import { memoryView } from "./memory.js";
import { resourcesView } from "./resources.js";
import { systemsView } from "./systems.js";
import { showTransport, startTransport } from "./transport.js";
import { startTree } from "./tree.js";

const VIEWS = { Map: mapView, Systems: systemsView, Memory: memoryView, Resources: resourcesView, History: historyView, Log: logView };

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
  setText(byId("counts"), `${plural(status.entities, "entity", "entities")} · frame ${count(status.frame)}`);
  showTransport(status, isNewRun);
  if (viewName === "Log") logSeen = status.logged;
  tabs.at(-1).classList.toggle("news", status.logged > logSeen);
  tabs.at(-1).classList.toggle("failing", status.failing);
}

async function refreshStatus() {
  let reason = "";
  const status = await call("status").catch((error) => void (reason = REASONS[error.status] ?? REASONS.gone));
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
  " ": () => byId("pause").click(),
  ",": () => byId("back").click(),
  ".": () => byId("step").click(),
  "?": () => byId("keys").showModal(),
  e: () => [...byId("entity").querySelectorAll(".card :is(input, select)")].find((own) => own.checkVisibility())?.focus(),
  r: () => byId("record").click(),
  t: switchTheme,
  ...Object.fromEntries(Object.keys(VIEWS).map((name, at) => [at + 1, () => openView(name)])),
};

document.onkeydown = (event) => {
  const isTyping = event.target.matches("input:is([type=text], [type=search]), select");
  if (isTyping && event.key === "Escape") byId("tree").focus();
  const isPressing = event.key === " " && event.target.matches("button, summary, [type=checkbox]");
  if (isTyping || isPressing || event.ctrlKey || event.metaKey || event.altKey || !KEYS[event.key]) return;
  event.preventDefault();
  KEYS[event.key]();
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
openView("Map");
// The game drops its recording when nobody has asked for a while.
keepFresh(refreshStatus, () => 200, { evenIfHidden: true });
keepFresh(() => shared.status && views.get(viewName).refresh(), () => views.get(viewName).interval);
startTransport();
startTree();
startEntity();
