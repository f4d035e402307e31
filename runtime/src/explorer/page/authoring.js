// An object's authoring values, whose edits go into a file.

import { adder } from "./adder.js";
import { fileName, inWords, make, redraw, setText } from "./dom.js";
import { editor } from "./editor.js";
import { call, inTurn } from "./game.js";
import { fromJsonSchema, resolve } from "./shapes.js";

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

export const placeText = ({ file, line }) => fileName(file) + (line ? `:${line}` : "");
export const card = (title, ...contents) => make("details.card", { open: true }, make("summary", make("h3", title)), ...contents);
const fieldName = (path) => path.replace("/components", "").slice(1).replaceAll("/", ".");

/** The fields that a file has to give: those that differ from their defaults. */
function withoutDefaults({ shape, shapes }, value) {
  const fields = resolve(shape, shapes).fields;
  const isNeeded = ({ name, default: usual }) => JSON.stringify(value[name]) !== JSON.stringify(usual ?? null);
  return fields ? Object.fromEntries(fields.filter(isNeeded).map(({ name }) => [name, value[name]])) : value;
}

/** `show` takes what the method `object` gives. */
export function authoringSheet() {
  const layerChoice = make("select.grow", { "aria-label": "Where edits are written" });
  const layerNote = make("p.note");
  const refusal = make("p.refusal", { role: "alert" });
  const overrides = make("");
  const values = make("");
  const adding = adder("Add an authoring component", (type, value) => write({ action: "add", type: type.name, value: withoutDefaults(type, value) }));
  const destination = make(".card.to-file", make("label.line", "Edits are written to", layerChoice), layerNote, refusal);
  const element = make("", { hidden: true }, destination, overrides, values, adding.element);
  let editors = [];
  let types = [];
  let source;
  /** Goes up with each write, so that an answer from before it can be told from one after. */
  let writes = 0;

  function write(parameters, layer = layerChoice.selectedIndex) {
    return inTurn(async () => {
      const object = source.row.object;
      await call("author", { object, layer, revision: source.layers[layer].revision, ...parameters });
      const after = await call("object", { object });
      writes++;
      show(after);
    });
  }

  const writer = (parameters, layer) => (event) => {
    event.preventDefault();
    write(parameters, layer).then(() => "", (error) => error.message).then((text) => setText(refusal, text));
  };

  function makeEditors(names, isReadOnly) {
    const part = (title, { shape, shapes }, prefix, pick) => {
      const set = (path, value) => write({ path: prefix + path, value });
      const erase = (path) => write({ action: "erase", path: prefix + path });
      const own = editor(shape, { title: `Authored ${title}`, shapes, isReadOnly, prefix, set, erase, names: {}, cut: {} });
      const element = card(title, own.element);
      const remover = make("button.quiet", { onclick: writer({ action: "remove", type: title }), "aria-label": `Remove authored ${title}` }, "×");
      if (prefix && !isReadOnly) element.firstChild.append(make("span.grow"), remover);
      element.querySelector("h3").dataset.path = prefix;
      return { element, show: (all) => own.show(pick(all)) };
    };
    const component = (name) => part(name, types.find((type) => type.name === name), `/components/${name}`, (all) => all.components[name]);
    editors = [part("Object", { shape: PLACEMENT }, "", (all) => all), ...names.map(component)];
    return editors.map((own) => own.element);
  }

  function drawOverrides([layer, paths, isWritable, canMove]) {
    const line = ([path, value]) => {
      const button = (text, action, disabled) => make("button", { onclick: writer({ action, path }, layer), "aria-label": `${text}: ${fieldName(path)}`, disabled }, text);
      const name = make("span.grow.clip", make("span.changed", fieldName(path)), make("span.mono.faint", ` ${value}`));
      return make(".line", name, button("Revert", "revert", !isWritable), button("To prefab", "move_to_prefab", !canMove));
    };
    return paths.length > 0 && card("Overridden here", make(".stack", paths.map(line)));
  }

  function show(next) {
    source = next;
    element.hidden = !source?.layers;
    if (element.hidden) return;
    const { layers, schema } = source;
    const chosen = Math.min(Math.max(layerChoice.selectedIndex, 0), layers.length - 1);
    redraw(layerChoice, layers.map((layer) => placeText(layer.place)), (places) => places.map((own) => make("option", own)));
    layerChoice.selectedIndex = chosen;
    const isReadOnly = layers[chosen].revision === null;
    const note = chosen > 0 ? "This changes every copy that does not override the value." : layers.length > 1 ? "This overrides the prefab, in this copy alone." : "";
    setText(layerNote, isReadOnly ? "Only RON and JSON files on disk can be written from here." : note);
    const names = Object.keys(source.values.components);
    redraw(values, [schema, names, isReadOnly], () => {
      const { shapes, properties } = fromJsonSchema(JSON.parse(schema));
      types = [...properties].map(([name, shape]) => ({ name, shape, shapes }));
      return makeEditors(names, isReadOnly);
    });
    editors.forEach((own) => own.show(source.values));
    adding.element.hidden = isReadOnly;
    adding.show(types.filter((type) => !names.includes(type.name)));
    const overridden = layers[chosen].overrides;
    for (const name of values.querySelectorAll("[data-path]")) name.classList.toggle("is-changed", overridden.includes(name.dataset.path));
    const valueAt = (path) => inWords(path.split("/").slice(1).reduce((part, step) => part?.[step], source.values));
    const canMove = !isReadOnly && Boolean(layers[chosen + 1]?.revision);
    redraw(overrides, [chosen, overridden.map((path) => [path, valueAt(path)]), !isReadOnly, canMove], drawOverrides);
  }
  layerChoice.onchange = () => show(source);

  /** Shows `pick` of what `ask` gives, unless a write has overtaken that. Returns the answer. */
  async function follow(ask, pick) {
    const before = writes;
    const answer = await ask();
    if (writes === before) show(pick(answer));
    return answer;
  }
  return { element, follow };
}
