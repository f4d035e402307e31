// The tree of entities or of a level's objects, and the results of a search in its place.

import { byId, count, fileName, labelOf, make, plural, redraw, setText } from "./dom.js";
import { Refusal, announce, call, choose, inTurn, keepFresh, on, shared } from "./game.js";
import { edit, liveScenes } from "./level.js";

const PAGE = 100;

/** For each node that is open, how many pages of it are shown. */
const openNodes = new Map();
const seenScenes = new Set();
/** `{ key, depth, label, aside, entity, isOpen, activate }`, top to bottom. */
let lines = [];
let cursor;
let search = null;
let refresh;

function entityLine(row, depth) {
  const entity = row.entity ?? row.object;
  const isOpen = row.has_children && !search ? openNodes.has(entity) : undefined;
  const tag = row.template ? "template" : row.prefab && "prefab";
  const aside = row.entity ?? (row.name ? row.types : "");
  return { key: entity, entity, depth, label: labelOf(row), aside, tag, disabled: row.disabled, isInPrefab: row.in_prefab, isOpen };
}

async function linesBelow(node, depth) {
  if (!openNodes.has(node)) return [];
  const offsets = Array.from({ length: openNodes.get(node) }, (_, page) => page * PAGE);
  const method = shared.isInLevel ? "objects" : "children";
  const pages = await Promise.all(offsets.map((offset) => call(method, { of: node, offset })));
  const groupLine = ({ node: key, name, types, count: size }) => ({
    key, depth, label: name || types || "Entities", aside: `× ${count(size)}`, isOpen: openNodes.has(key),
  });
  const own = [
    ...pages.flatMap((page) => page.rows).map((row) => entityLine(row, depth)),
    ...pages.flatMap((page) => page.groups ?? []).map(groupLine),
  ];
  const all = await withOpenNodes(own);
  const rest = pages[0].total - offsets.length * PAGE;
  return rest > 0 ? [...all, { key: `more ${node}`, more: node, depth, label: `${count(rest)} more…` }] : all;
}

async function withOpenNodes(own) {
  // A game can make an entity its own ancestor.
  const below = own.map((line) => (line.isOpen && line.depth < 64 ? linesBelow(line.key, line.depth + 1) : []));
  return (await Promise.all(below)).flatMap((inner, at) => [own[at], ...inner]);
}

function sceneLines() {
  const all = shared.isInLevel ? liveScenes() : (shared.status?.scenes ?? []);
  const scenes = all.toSorted((left, right) => (left.node === "scene:none") - (right.node === "scene:none"));
  return scenes.map(({ node, path, live, entities }) => {
    if (!seenScenes.has(node) && seenScenes.size < 8) openNodes.set(node, 1);
    seenScenes.add(node);
    const label = node === "scene:none" ? "In no scene" : fileName(path ?? "Scene");
    const line = { key: node, depth: 0, label, isScene: true, isOpen: openNodes.has(node) };
    return shared.isInLevel ? { ...line, entity: node } : { ...line, tag: live && "live", aside: count(entities) };
  });
}

/** A page of the level's objects that match. The cursor is the index of a scene, and an offset in it. */
async function searchLevel({ query, from: [scene, offset] = [0, 0] }) {
  const scenes = liveScenes();
  if (scene >= scenes.length) return { rows: [], next: null };
  const { rows, total } = await call("objects", { of: scenes[scene].node, query, offset });
  return { rows, next: offset + PAGE < total ? [scene, offset + PAGE] : [scene + 1, 0] };
}

/** Searches until the wanted pages are full, or the whole world has been searched. Each run starts afresh, so the list is live. */
async function searchOn(own) {
  const run = { rows: new Map(), next: undefined };
  try {
    while (search === own && run.next !== null && run.rows.size < own.pages * PAGE) {
      const question = { query: own.query, from: run.next };
      const { rows, next } = await (shared.isInLevel ? searchLevel(question) : call("search", question));
      rows.forEach((row) => run.rows.set(row.entity ?? row.object, row));
      run.next = next;
      // The last run's rows stay until this one has as many.
      if (search === own && run.rows.size > own.rows.size) showResults(run);
    }
    if (search === own) showResults(run);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    if (search !== own) return;
    showResults({ rows: new Map(), next: null });
    setText(byId("search-note"), error.message);
  }
}

function showResults({ rows, next }) {
  Object.assign(search, { rows: new Map(rows), next });
  const isFull = search.rows.size >= search.pages * PAGE;
  const total = shared.isInLevel ? plural(search.rows.size, "object") : plural(search.rows.size, "entity", "entities");
  const note = search.next === null ? total : isFull ? `The first ${search.rows.size}` : "Searching…";
  setText(byId("search-note"), note);
  lines = [...search.rows.values()].map((row) => entityLine(row, 0));
  if (search.next !== null && isFull) lines.push({ key: "more", more: "results", depth: 0, label: "More…" });
  draw();
}

let updates = 0;
let lastShown = 0;

async function update() {
  if (search) return searchOn(search);
  const own = ++updates;
  const next = await withOpenNodes(sceneLines());
  if (search || own < lastShown) return;
  lastShown = own;
  setText(byId("search-note"), shared.isInLevel && next.length === 0 ? "No scene is open live. Open one with App::open_live." : "");
  lines = next;
  draw();
}

function toggle(line) {
  if (!openNodes.delete(line.key)) openNodes.set(line.key, 1);
  return update().catch(refresh);
}

function activate(line) {
  cursor = line.key;
  if (line.entity) choose(line.entity);
  else if (!line.more) toggle(line);
  else if (search) search.pages += 1;
  else openNodes.set(line.more, openNodes.get(line.more) + 1);
  refresh();
}

function allowReparenting(row, line) {
  row.draggable = !line.isScene && !line.isInPrefab;
  row.ondragstart = (event) => event.dataTransfer.setData("kiln/object", line.entity);
  row.ondragover = (event) => event.preventDefault();
  row.ondrop = (event) => {
    const object = event.dataTransfer.getData("kiln/object");
    if (object && object !== line.entity) edit(object, { action: "reparent", parent: line.entity });
  };
}

function rowOf(line, at) {
  const twisty = make("span.twisty");
  twisty.onclick = (event) => {
    if (line.isOpen === undefined) return;
    event.stopPropagation();
    toggle(line);
  };
  const row = make(".row", { id: `row-${at}`, role: "treeitem", "--depth": line.depth, onclick: () => activate(line) }, twisty);
  row.append(make(`span.label.clip${line.more ? ".faint" : ""}`, line.label));
  if (line.tag) row.append(make("span.tag", line.tag));
  row.append(make("span.aside.clip", line.aside));
  row.classList.toggle("faint", Boolean(line.isInPrefab));
  if (shared.isInLevel && line.entity) allowReparenting(row, line);
  row.classList.toggle("scene", Boolean(line.isScene));
  row.classList.toggle("off", Boolean(line.disabled));
  row.ariaLevel = line.depth + 1;
  if (line.isOpen !== undefined) row.ariaExpanded = line.isOpen;
  return row;
}

function draw() {
  const tree = byId("tree");
  // Counts change all the time, and redrawing for them must not replace a row during a click.
  redraw(tree, lines.map((line) => ({ ...line, aside: null })), () => lines.map(rowOf));
  lines.forEach((line, at) => {
    const row = tree.children[at];
    setText(row.lastChild, line.aside ?? "");
    row.ariaSelected = line.entity !== undefined && line.entity === shared.chosen;
    row.classList.toggle("cursor", line.key === cursor);
    if (line.key === cursor) tree.setAttribute("aria-activedescendant", row.id);
  });
}

function moveTo(at) {
  const line = lines[at];
  if (!line) return;
  cursor = line.key;
  if (line.entity) choose(line.entity);
  draw();
  byId("tree").children[at].scrollIntoView({ block: "nearest" });
}

const KEYS = {
  ArrowDown: (_, at) => moveTo(at + 1),
  ArrowUp: (_, at) => moveTo(at - 1),
  Home: () => moveTo(0),
  End: () => moveTo(lines.length - 1),
  Enter: (line) => line && activate(line),
  ArrowRight: (line, at) => (line?.isOpen === false ? toggle(line) : moveTo(at + 1)),
  ArrowLeft: (line, at) => (line?.isOpen ? toggle(line) : moveTo(lines.findLastIndex((own, place) => place < at && own.depth < line.depth))),
};

function onKey(event) {
  if (!KEYS[event.key]) return;
  event.preventDefault();
  inTurn(() => {
    const at = lines.findIndex((line) => line.key === cursor);
    return KEYS[event.key](lines[at], at);
  });
}

let revealed;

/** Opens the tree down to the chosen object, once. */
function reveal({ row, ancestors }) {
  if (revealed === row.object) return;
  revealed = row.object;
  for (const node of [...ancestors, row.object.split("/")[0]]) openNodes.set(node, openNodes.get(node) ?? 1);
  refresh();
}

function startSearch() {
  const query = byId("search").value.trim();
  search = query ? { query, rows: new Map(), next: undefined, pages: 1 } : null;
  setText(byId("search-note"), search ? "Searching…" : "");
  announce("searched", query);
  refresh();
}

export function startTree() {
  refresh = keepFresh(update, () => 500);
  const box = byId("search");
  const { placeholder } = box;
  let timer;
  box.oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(startSearch, 120);
  };
  box.onkeydown = (event) => {
    if (event.key === "Enter") startSearch();
    if (event.key !== "ArrowDown") return;
    event.preventDefault();
    byId("tree").focus();
    moveTo(0);
  };
  byId("tree").onkeydown = onKey;
  on("chosen", () => {
    cursor = shared.chosen ?? cursor;
    draw();
  });
  on("seen object", reveal);
  on("renamed", ([old, object]) => openNodes.has(old) && openNodes.set(object, openNodes.get(old)));
  on("mode", () => {
    box.placeholder = shared.isInLevel ? "Search: name  +AuthoringType" : placeholder;
    announce("search", "");
  });
  on("restarted", startSearch);
  on("search", (query) => {
    box.value = query;
    startSearch();
  });
}
