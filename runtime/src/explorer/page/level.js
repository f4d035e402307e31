// Editing a level: the chosen object, the edits to the tree, and undoing.

import { authoringSheet } from "./authoring.js";
import { byId, fileName, labelOf, make, redraw, setText, toast } from "./dom.js";
import { editor } from "./editor.js";
import { Refusal, announce, attempt, call, choose, inTurn, on, shared, showLevel, showsReplay } from "./game.js";

const isScene = (id) => !id.includes("/");
const sceneOf = (id) => id.split("/")[0];
export const liveScenes = () => (shared.status?.scenes ?? []).filter((scene) => scene.live);
/** The scene of what is chosen, or else the first. */
export const currentScene = () => (shared.chosen ? sceneOf(shared.chosen) : liveScenes()[0]?.node);

/** The object that is waiting for a new parent. */
let moving = null;

/** Writes an edit, and chooses the object that it leaves. */
async function author(object, parameters) {
  const answer = await call("author", { object, ...parameters });
  if (parameters.action === "rename") announce("renamed", [object, answer.object]);
  if (answer.object !== shared.chosen) choose(answer.object ?? sceneOf(object));
}

export const edit = (object, parameters) => attempt(() => author(object, parameters));
/** What is chosen is read in its turn, since an earlier key may have chosen a new object. */
const editChosen = (parameters) => attempt(() => shared.chosen && author(shared.chosen, parameters));

/** A new object at the top of the scene goes to the middle of the map, where it can be seen. */
function create(prefab) {
  const parent = shared.chosen ?? currentScene();
  return author(parent, { action: "create", prefab, position: isScene(parent) ? shared.mapCentre : undefined });
}

function setMoving(object) {
  moving = object;
  byId("moving").hidden = !moving;
}

function move() {
  attempt(() => {
    const object = moving;
    setMoving(!object && shared.chosen && !isScene(shared.chosen) ? shared.chosen : null);
    return object && author(object, { action: "reparent", parent: shared.chosen ?? sceneOf(object) });
  });
}

export const LEVEL_KEYS = {
  n: () => attempt(() => currentScene() && create()),
  d: () => editChosen({ action: "duplicate" }),
  m: move,
  Delete: () => editChosen({ action: "delete" }),
  Escape: () => setMoving(null),
};

export const travel = (direction) => attempt(async () => toast(`${direction === "undo" ? "Undone" : "Redone"}: ${(await call(direction)).edit}`));

export function showJournal(status) {
  for (const direction of ["undo", "redo"]) {
    byId(direction).disabled = !status[direction];
    byId(direction).title = status[direction] ? `${byId(direction).ariaLabel}: ${status[direction]}` : "";
  }
}

function prefabPlacer(object) {
  const choices = make("datalist", { id: "prefabs" });
  const path = make("input", { type: "text", list: "prefabs", spellcheck: false, placeholder: "A prefab’s path", "aria-label": "Prefab" });
  path.onfocus = async () => choices.replaceChildren(...(await call("prefabs", { object })).prefabs.map((own) => make("option", own)));
  const refusal = make("p.refusal", { role: "alert" });
  function onsubmit(event) {
    event.preventDefault();
    if (path.value.trim()) inTurn(() => create(path.value.trim())).catch((error) => setText(refusal, error.message));
  }
  return make("", make("form.line", { onsubmit }, path, choices, make("button", "Place")), refusal);
}

async function showInGame(object) {
  const { entity } = await call("baked_entity", { object });
  if (!entity) throw new Error("The game has no entity for this object.");
  choose(entity);
}

export function objectPanel(object) {
  const button = (text, onclick, title) => make("button", { onclick, title }, text);
  const creating = [make(".line.wrap", button(isScene(object) ? "Add an object" : "Add a child", LEVEL_KEYS.n, "n")), prefabPlacer(object)];
  if (isScene(object)) {
    const name = fileName(liveScenes().find((scene) => scene.node === object)?.path ?? "Scene");
    return { element: make("", make(".heading", make("h2", name), creating), make(".card.to-file", `Edits are written to ${name}.`)), refresh() {} };
  }
  const rename = (_, name) => inTurn(() => author(object, { action: "rename", name }));
  const name = editor({ kind: "text" }, { title: "Name", set: rename });
  name.element.classList.add("grow");
  const tags = make("span.line");
  const whole = [button("Duplicate", LEVEL_KEYS.d, "d"), button("Move…", move, "Under another parent (m)")];
  creating[0].append(...whole, button("Delete", LEVEL_KEYS.Delete, "With its descendants"), button("In the game", () => attempt(() => showInGame(object))));
  const sheet = authoringSheet();
  const heading = make(".heading", make(".line.title", name.element, tags), creating);
  const gone = make("p.empty", { hidden: true }, "This object is gone.");

  async function refresh() {
    const ask = () => call("object", { object }).catch((error) => {
      if (!(error instanceof Refusal && error.status === 422)) throw error;
    });
    const answer = await sheet.follow(ask, (own) => own);
    gone.hidden = Boolean(answer);
    heading.hidden = !answer;
    if (!answer) return;
    const { row } = answer;
    name.show(row.name ?? "");
    heading.ariaLabel = labelOf(row);
    whole.forEach((own) => (own.disabled = row.in_prefab));
    redraw(tags, [row.prefab && fileName(row.prefab), row.in_prefab && "part of a prefab"], (own) => own.map((tag) => tag && make("span.tag", tag)));
    announce("seen object", answer);
  }
  return { element: make("", heading, gone, sheet.element), refresh };
}

export function startLevel() {
  const showMode = () => {
    byId("show-game").ariaPressed = !shared.isInLevel;
    byId("show-level").ariaPressed = shared.isInLevel;
    setMoving(null);
  };
  byId("show-game").parentElement.hidden = showsReplay;
  byId("show-game").onclick = () => showLevel(false);
  byId("show-level").onclick = () => showLevel(true);
  for (const direction of ["undo", "redo"]) byId(direction).onclick = () => travel(direction);
  const buttons = make(".line", make("button.primary", { onclick: move }, "Move here"), make("button", { onclick: LEVEL_KEYS.Escape }, "Cancel"));
  byId("moving").append(make("p", "Choose the new parent, or the scene."), buttons);
  on("mode", showMode);
  showMode();
}
