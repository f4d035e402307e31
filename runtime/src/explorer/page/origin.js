// Where an entity came from, and its authoring values, whose edits go into the file.

import { changeList, fileName, make, redraw, setText, shortName } from "./dom.js";
import { editor } from "./editor.js";
import { announce, call } from "./game.js";
import { fromJsonSchema } from "./shapes.js";

const VECTOR = { kind: "vector", name: "", of: { kind: "real" }, length: 3 };
const PLACEMENT = {
  kind: "struct",
  fields: [
    { name: "position", of: VECTOR },
    { name: "rotation", of: VECTOR, description: "In degrees" },
    { name: "scale", of: VECTOR },
    { name: "active", of: { kind: "bool" } },
  ],
};

const placeText = ({ file, line }) => fileName(file) + (line ? `:${line}` : "");
const card = (title, ...contents) => make("details.card", { open: true }, make("summary", make("h3", title)), ...contents);

function facts({ object, place, additional, bakers }) {
  const baker = ({ baker, added }) => make("", make("span.mono", baker), " ", make("span.faint", added.map(shortName).join(", ")));
  const lines = {
    object: make("span", object, additional && make("span.faint", " (an additional entity)")),
    file: make("span.mono", { title: place.file }, placeText(place)),
    bakers: make("", bakers.length > 0 ? bakers.map(baker) : "none"),
  };
  return card("Baked from", make(".fields", Object.entries(lines).flatMap(([name, value]) => [make("span.name", name), value])));
}

export function originSide(entity) {
  const top = make("");
  const changes = make("");
  const layerChoice = make("select.grow", { "aria-label": "Where edits are written" });
  const layerNote = make("p.note");
  const layerCard = make(".card", { hidden: true }, make("label.line", "Edits are written to", layerChoice), layerNote);
  const values = make("");
  let editors = [];
  let layers = [];
  // One write at a time, since each needs the revision that the previous write returned.
  let lastWrite = Promise.resolve();
  /** Until the game has read a write, its answers are older than what is shown. */
  let awaited = null;

  function write(parameters) {
    const writing = lastWrite.then(async () => {
      const layer = layerChoice.selectedIndex;
      const { revision } = await call("author", { entity, layer, revision: layers[layer].revision, ...parameters });
      layers[layer].revision = revision;
      awaited = { layer, revision, until: Date.now() + 2000 };
      announce("acted");
    });
    lastWrite = writing.catch(() => {});
    return writing;
  }

  function makeEditors([schemaText, isReadOnly]) {
    const { shapes, properties } = fromJsonSchema(JSON.parse(schemaText));
    const part = (title, shape, prefix, pick) => {
      const set = (path, value) => write({ path: prefix + path, value });
      const erase = (path) => write({ path: prefix + path, erase: true });
      return { title, pick, ...editor(shape, { title: `Authored ${title}`, shapes, isReadOnly, set, erase, names: {}, cut: {} }) };
    };
    editors = [...properties].map(([name, shape]) => part(name, shape, `/components/${name}`, (all) => all.components[name]));
    editors.push(part("Object", PLACEMENT, "", (all) => all));
    return editors.map((own) => card(own.title, own.element));
  }

  function showValues(source) {
    layerCard.hidden = !source?.layers;
    if (layerCard.hidden) return redraw(values, null, () => []);
    if (awaited && Date.now() < awaited.until && source.layers[awaited.layer]?.revision !== awaited.revision) return;
    awaited = null;
    layers = source.layers;
    const chosen = Math.min(Math.max(layerChoice.selectedIndex, 0), layers.length - 1);
    redraw(layerChoice, layers.map((layer) => placeText(layer.place)), (places) => places.map((own) => make("option", own)));
    layerChoice.selectedIndex = chosen;
    const isReadOnly = layers[chosen].revision === null;
    const note = chosen > 0 ? "This changes every copy that does not override the value." : layers.length > 1 ? "This overrides the prefab." : "";
    setText(layerNote, isReadOnly ? "Only RON and JSON files on disk can be written from here." : note);
    redraw(values, [source.schema, isReadOnly], makeEditors);
    editors.forEach((own) => own.show(own.pick(source.values)));
  }
  layerChoice.onchange = () => announce("acted");

  async function show() {
    const origin = await call("origin", { entity });
    const { source } = origin;
    redraw(top, [origin.baked, source?.object, source?.place, source?.bakers], () => {
      if (source) return facts(source);
      return make("p.empty", origin.baked ? "Its scene is not open live, so its source is not known." : "The game spawned this entity.");
    });
    showValues(source);
    if (changes.childElementCount === 0) changes.append(card("Changed by the game", make("")));
    changes.hidden = !origin.changes;
    redraw(changes.firstChild.lastChild, origin.changes ?? [], (list) =>
      list.length > 0 ? changeList(list) : make("span.faint", "Nothing: it is as it was baked."),
    );
  }
  return { element: make("", top, layerCard, values, changes), show };
}
