// The chosen entity: its components, or where it came from.

import { cards } from "./cards.js";
import { byId, labelOf, make, redraw, setText, shortName } from "./dom.js";
import { editor } from "./editor.js";
import { Refusal, act, addableTypes, announce, call, keepFresh, link, on, shared } from "./game.js";
import { originSide } from "./origin.js";
import { blank } from "./shapes.js";

let side = "Components";
let panel;

/** Lets the user fill in a value before it is sent to the game. */
function draft(entity, type, close) {
  const holder = { value: blank(type.shape, type.shapes) };
  function edit(path, change) {
    const steps = ["value", ...path.split("/").slice(1)];
    const last = steps.pop();
    change(steps.reduce((value, step) => value[step], holder), last);
    body.show(holder.value);
  }
  const body = editor(type.shape, {
    title: `New ${shortName(type.name)}`,
    shapes: type.shapes,
    names: {},
    cut: {},
    set: (path, value) => edit(path, (parent, step) => (step === "-" ? parent.push(value) : (parent[step] = value))),
    erase: (path) => edit(path, (list, step) => list.splice(step, 1)),
  });
  body.show(holder.value);
  const refusal = make("p.refusal", { role: "alert" });
  function add() {
    const adding = call("add", { entity, type: type.name, value: holder.value });
    adding.then(close, (error) => (refusal.textContent = error.message)).then(() => announce("acted"));
  }
  const buttons = make(".line", make("button.primary", { onclick: add }, "Add"), make("button", { onclick: close }, "Cancel"));
  return make(".stack", make("h3", shortName(type.name)), body.element, refusal, buttons);
}

function adder(entity) {
  const select = make("select", { "aria-label": "Add a component" });
  const slot = make("");
  select.onchange = () => {
    const type = addableTypes().find((own) => own.name === select.value);
    if (type) slot.replaceChildren(draft(entity, type, close));
    else close();
  };
  function close() {
    select.value = "";
    slot.replaceChildren();
  }
  function show(components) {
    const names = addableTypes().map((type) => type.name).filter((name) => components.every((own) => own.type !== name));
    redraw(select, names, () => [
      make("option", { value: "" }, "Add a component…"),
      names.map((name) => make("option", { value: name }, shortName(name))),
    ]);
  }
  return { element: make(".pane", select, slot), show };
}

function componentsSide(entity) {
  const deck = cards(entity);
  const sources = make("");
  const adding = adder(entity);
  async function show(answer) {
    await deck.show(answer.components, answer.names);
    adding.show(answer.components);
    redraw(sources, answer.sources, (relations) =>
      relations.map(({ relation, rows }) =>
        make(
          "details.card",
          { open: true },
          make("summary", make("h3", shortName(relation)), make("span.tag", "points here")),
          make(".stack", rows.map((row) => link(row.entity, `${labelOf(row)} ${row.entity}`))),
        ),
      ),
    );
  }
  return { element: make("", deck.element, sources, adding.element), show, deck };
}

function entityPanel(entity) {
  const title = make("h2.clip");
  const tags = make("span.line.grow");
  const isActive = make("input", { type: "checkbox", title: "Active, with its descendants", "aria-label": "Active" });
  isActive.onchange = () => act("enable", { entity, enabled: isActive.checked });
  const despawner = make("button", { onclick: () => act("despawn", { entity }), title: "With its descendants" }, "Despawn");
  const sides = { Components: componentsSide(entity), Origin: originSide(entity) };
  const switches = Object.keys(sides).map((name) => make("button", { onclick: () => turnTo(name) }, name));
  const gone = make("p.empty", { hidden: true }, "This entity is gone.");
  const bodies = make("", Object.values(sides).map((own) => own.element));
  function turnTo(name) {
    side = name;
    switches.forEach((button) => (button.ariaPressed = button.textContent === side));
    for (const [own, { element }] of Object.entries(sides)) element.hidden = own !== side;
    announce("acted");
  }
  turnTo(side);

  async function refresh() {
    const answer = await call("entity", { entity, longest_list: sides.Components.deck.longestList }).catch((error) => {
      if (!(error instanceof Refusal && error.status === 422)) throw error;
    });
    gone.hidden = Boolean(answer);
    bodies.hidden = despawner.disabled = isActive.disabled = !answer;
    if (!answer) return;
    setText(title, labelOf(answer.row));
    isActive.checked = !answer.row.disabled;
    redraw(tags, answer.row.template, (isTemplate) => [make("span.mono.faint", entity), isTemplate && make("span.tag", "template")]);
    announce("seen", answer);
    await sides[side].show(answer);
  }
  const heading = make(".heading", make(".line", isActive, title, tags), make(".line.switch", switches, make("span.grow"), despawner));
  return { element: make("", heading, gone, bodies), refresh };
}

export function startEntity() {
  const refresh = keepFresh(() => panel?.refresh(), () => (side === "Origin" ? 400 : 120));
  function open() {
    panel = shared.chosen && entityPanel(shared.chosen);
    byId("entity").replaceChildren(panel?.element ?? make("p.empty", "Choose an entity in the tree or on the map."));
    refresh();
  }
  on("chosen", open);
  on("restarted", open);
  open();
}
