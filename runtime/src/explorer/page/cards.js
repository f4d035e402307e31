// The components of an entity, or the resources, as a card each.

import { make, shortName } from "./dom.js";
import { editor } from "./editor.js";
import { act, announce, call, learnTypes, showsReplay, typeOf } from "./game.js";
import { resolve } from "./shapes.js";
import { tracer } from "./trace.js";

/** Without an entity, the cards show resources. */
export function cards(entity) {
  const element = make("");
  const shown = new Map();
  const destination = make(".card.to-game", { hidden: showsReplay }, "Edits here change only the running game.");
  const deck = { element, destination, longestList: 20, show };

  function card(type) {
    const target = { entity, type: type.name };
    const change = (method, parameters) => call(method, { ...target, ...parameters }).then(() => announce("acted"));
    const title = shortName(type.name);
    const traced = (path) => () => ({ ...target, path, label: `${title}${path.replaceAll("/", ".")}${entity ? ` of ${entity}` : ""}` });
    const sheet = {
      title,
      tracer: (text, path) => tracer(text, `Trace ${title}${path.replaceAll("/", ".")}`, traced(path)),
      shapes: type.shapes,
      isReadOnly: !type.writable || showsReplay,
      set: (path, value) => change("set", { path, value }),
      erase: (path) => change("erase", { path }),
      showMore() {
        deck.longestList *= 5;
        announce("acted");
      },
    };
    const isTag = type.shapes && resolve(type.shape, type.shapes).fields?.length === 0;
    const body = type.shapes && !isTag ? editor(type.shape, sheet) : null;
    const toggle = make("input", { type: "checkbox", disabled: showsReplay, title: "Enabled", "aria-label": `${title} is enabled` });
    toggle.onchange = () => act("enable", { ...target, enabled: toggle.checked });
    const remover = make("button.quiet", { onclick: () => act("remove", target), title: "Remove" }, "×");
    remover.ariaLabel = `Remove ${title}`;
    const tags = { tag: isTag, shared: type.shared, relation: type.relation, opaque: !type.shapes, "Kiln’s own": !type.writable };
    const summary = make(
      "summary",
      type.enableable && toggle,
      make("h3.clip", { title: type.rust_name }, title),
      Object.keys(tags).filter((tag) => tags[tag]).map((tag) => make("span.tag", tag)),
      make("span.grow"),
      type.shapes && sheet.tracer("Who?", ""),
      entity && type.writable && !showsReplay && remover,
    );
    const element = make("details.card", { open: type.writable }, summary, body?.element);
    function show({ value, enabled, cut }, names) {
      Object.assign(sheet, { names, cut });
      toggle.checked = enabled;
      element.classList.toggle("off", !enabled);
      body?.show(value);
    }
    return { element, show };
  }

  /** The game's own components come first, and those that Kiln computes come last. */
  function rank({ type }) {
    return Number(type.startsWith("kiln.")) + Number(type === "kiln.LocalToWorld") + 2 * Number(!typeOf(type, !entity).writable);
  }

  async function show(values, names) {
    await learnTypes(values.map((value) => value.type), !entity);
    values = values.filter((value) => typeOf(value.type, !entity)).sort((left, right) => rank(left) - rank(right));
    for (const [type, own] of shown) {
      if (values.some((value) => value.type === type)) continue;
      own.element.remove();
      shown.delete(type);
    }
    values.forEach((value, at) => {
      if (!shown.has(value.type)) {
        shown.set(value.type, card(typeOf(value.type, !entity)));
        element.insertBefore(shown.get(value.type).element, element.children[at] ?? null);
      }
      shown.get(value.type).show(value, names);
    });
  }

  return deck;
}
