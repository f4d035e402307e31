// Adding a component: choose its type, fill in its value, and only then send it.

import { make, redraw, shortName } from "./dom.js";
import { editor } from "./editor.js";
import { blank } from "./shapes.js";

function draft(type, add, close) {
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
  const onclick = () => add(type, holder.value).then(close, (error) => (refusal.textContent = error.message));
  const buttons = make(".line", make("button.primary", { onclick }, "Add"), make("button", { onclick: close }, "Cancel"));
  return make(".stack", make("h3", shortName(type.name)), body.element, refusal, buttons);
}

/** `show` takes the types to choose from, as `{ name, shape, shapes }`. `add(type, value)` gives a promise. */
export function adder(label, add) {
  const select = make("select", { "aria-label": label });
  const slot = make("");
  let types = [];
  select.onchange = () => {
    const type = types.find((own) => own.name === select.value);
    if (type) slot.replaceChildren(draft(type, add, close));
    else close();
  };
  function close() {
    select.value = "";
    slot.replaceChildren();
  }
  function show(offered) {
    types = offered;
    redraw(select, types.map((type) => type.name), (names) => [
      make("option", { value: "" }, `${label}…`),
      names.map((name) => make("option", { value: name }, shortName(name))),
    ]);
  }
  return { element: make(".pane", select, slot), show };
}
