// The chosen entity: its components, or where it came from.

import { adder } from "./adder.js";
import { cards } from "./cards.js";
import { byId, labelOf, make, redraw, setText, shortName } from "./dom.js";
import { Refusal, act, addableTypes, announce, call, inTurn, keepFresh, link, on, shared, showsReplay } from "./game.js";
import { objectPanel } from "./level.js";
import { originSide } from "./origin.js";
import { tracer } from "./trace.js";

let side = "Components";
let panel;

function componentsSide(entity) {
  const deck = cards(entity);
  const sources = make("");
  const adding = adder("Add a component", (type, value) => inTurn(() => call("add", { entity, type: type.name, value })));
  adding.element.hidden = showsReplay;
  async function show(answer) {
    await deck.show(answer.components, answer.names);
    adding.show(addableTypes().filter((type) => answer.components.every((own) => own.type !== type.name)));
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
  return { element: make("", deck.destination, deck.element, sources, adding.element), show, deck };
}

function entityPanel(entity) {
  const title = make("h2.clip");
  const tags = make("span.line.grow.whole");
  const isActive = make("input", { type: "checkbox", title: "Active, with its descendants", "aria-label": "Active" });
  isActive.onchange = () => act("enable", { entity, enabled: isActive.checked });
  const despawner = make("button", { onclick: () => act("despawn", { entity }), title: "With its descendants" }, "Despawn");
  const sides = { Components: componentsSide(entity), Origin: originSide(entity) };
  const switches = Object.keys(sides).map((name) => make("button", { onclick: () => turnTo(name) }, name));
  const life = (text) => tracer(text, text, () => ({ entity, label: `${title.textContent} ${entity}` }));
  const gone = make(".empty", { hidden: true }, make("p", "This entity is gone."), life("Who despawned it?"));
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
    bodies.hidden = !answer;
    despawner.disabled = isActive.disabled = !answer || showsReplay;
    if (!answer) return;
    setText(title, labelOf(answer.row));
    isActive.checked = !answer.row.disabled;
    redraw(tags, answer.row.template, (isTemplate) => [make("span.mono.faint", entity), isTemplate && make("span.tag", "template")]);
    announce("seen", answer);
    await sides[side].show(answer);
  }
  const heading = make(".heading", make(".line", isActive, title, tags, life("Who spawned it?")), make(".line.switch", switches, make("span.grow"), despawner));
  return { element: make("", heading, gone, bodies), refresh };
}

export function startEntity() {
  const refresh = keepFresh(() => panel?.refresh(), () => (side === "Origin" || shared.isInLevel ? 400 : 120));
  function open() {
    panel = shared.chosen && (shared.isInLevel ? objectPanel : entityPanel)(shared.chosen);
    const hint = shared.isInLevel ? "Choose a scene or an object. Drag objects on the map to move them." : "Choose an entity in the tree or on the map.";
    byId("entity").replaceChildren(panel?.element ?? make("p.empty", hint));
    refresh();
  }
  on("chosen", open);
  on("restarted", open);
  open();
}
