// Editors for values. Each is `{ element, show(value) }`, and is made once, so that a live value can change around a
// field that is being typed in.
//
// A `sheet` is what the editors edit: `{ shapes, title, isReadOnly, set(path, value), erase(path), names, cut }`.
// With `tracer(text, path)` the name of each field is a button, and with a `prefix` it has its whole path as data.

import { brief, count, make, redraw, setText } from "./dom.js";
import { link } from "./game.js";
import { blank, blankVariant, resolve, sideOf } from "./shapes.js";

export function editor(shape, sheet, path = "") {
  shape = resolve(shape, sheet.shapes);
  const refusal = make("p.refusal", { role: "alert" });
  /** Returns whether the game accepted the change. */
  async function attempt(change) {
    try {
      await change();
      refusal.textContent = "";
    } catch (error) {
      refusal.textContent = error.message;
    }
    return refusal.textContent === "";
  }
  const label = (at = path) => `${sheet.title}${at.replaceAll("/", ".")}`;
  const set = (value, at = path) => attempt(() => sheet.set(at, value));
  const inner = (EDITORS[shape.kind] ?? EDITORS.json)(shape, { sheet, path, refusal, attempt, label, set });
  return { element: make("", inner.element, refusal), show: inner.show };
}

/** Sends `parse(text)` on Enter or on losing focus. Refused text stays in the field, to be corrected. */
function textBox(place, { path = place.path, parse, format = String, exact = format, nudges = false }) {
  let value;
  /** The text of the game's last answer. An answer from before an edit must not undo it in the field. */
  let shown;
  let isDirty = false;
  const input = make("input", { type: "text", readOnly: place.sheet.isReadOnly, spellcheck: false });
  input.setAttribute("aria-label", place.label(path));
  const restore = () => {
    isDirty = false;
    input.removeAttribute("aria-invalid");
    input.value = shown = String((document.activeElement === input ? exact : format)(value));
  };
  async function send() {
    if (!isDirty) return;
    const text = input.value;
    const isTaken = await place.attempt(() => place.sheet.set(path, parse(text)));
    input.setAttribute("aria-invalid", !isTaken);
    if (isTaken && input.value === text) isDirty = false;
  }
  input.oninput = () => {
    isDirty = true;
    input.removeAttribute("aria-invalid");
  };
  input.onfocus = () => {
    if (!isDirty) restore();
    input.select();
  };
  input.onblur = () => {
    shown = undefined;
    if (input.ariaInvalid !== "true") send();
  };
  input.onkeydown = (event) => {
    const direction = { ArrowUp: 1, ArrowDown: -1 }[event.key];
    if (event.key === "Enter") send();
    if (event.key === "Escape") {
      place.refusal.textContent = "";
      restore();
    }
    if (direction && nudges && !input.readOnly && Number.isFinite(Number(input.value))) {
      event.preventDefault();
      const step = event.shiftKey ? 10 : event.altKey ? 0.1 : 1;
      input.value = Number((Number(input.value) + direction * step).toPrecision(15));
      isDirty = true;
      send();
    }
  };
  function show(next) {
    value = next;
    const hasFocus = document.activeElement === input;
    const text = String((hasFocus ? exact : format)(value));
    if (isDirty || text === shown) return;
    // What was selected stays so, and typing replaces it.
    const isSelected = hasFocus && input.selectionEnd - input.selectionStart === input.value.length;
    input.value = shown = text;
    if (isSelected) input.select();
  }
  return { element: input, show };
}

/** A whole number that is too large for JavaScript is sent as text. */
function parseNumber(text) {
  const number = text.trim() === "" ? NaN : Number(text);
  const isRounded = /^-?\d+$/.test(text.trim()) && !Number.isSafeInteger(number);
  if (!Number.isFinite(number)) throw new Error("give a finite number");
  return isRounded ? text.trim() : number;
}

const numberBox = (place, path) => textBox(place, { path, parse: parseNumber, format: brief, exact: String, nudges: true });

function checkBox(place, change) {
  const input = make("input", { type: "checkbox", disabled: place.sheet.isReadOnly, "aria-label": place.label() });
  input.onchange = () => change(input.checked);
  return input;
}

/** Whether a value takes several lines, and so goes below its name. */
function isWide(shape, shapes) {
  shape = resolve(shape, shapes);
  return shape.kind === "list" || (["struct", "tuple"].includes(shape.kind) && !isFlat(shape, shapes));
}

function isFlat(shape, shapes) {
  const isSmall = (member) => ["real", "whole", "text", "bool", "char"].includes(resolve(member, shapes).kind);
  return shape.kind === "tuple" && shape.members.length <= 4 && shape.members.every(isSmall);
}

const stepText = (step) => String(step).replaceAll("~", "~0").replaceAll("/", "~1");

function namedParts(parts, { sheet, path }) {
  const editors = parts.map((part) => editor(part.of, sheet, `${path}/${stepText(part.name)}`));
  const cells = parts.flatMap((part, at) => {
    editors[at].element.classList.toggle("wide", isWide(part.of, sheet.shapes));
    const own = `${path}/${stepText(part.name)}`;
    const name = make("span.name", { title: part.description ?? "" }, sheet.tracer?.(String(part.name), own) ?? String(part.name));
    if (sheet.prefix !== undefined) name.dataset.path = sheet.prefix + own;
    return [name, editors[at].element];
  });
  return { element: make(".fields", cells), show: (value) => parts.forEach((part, at) => editors[at].show(value?.[part.name])) };
}

function lanes(editors, perLine, order = editors) {
  return {
    element: make(".lanes", { "--lanes": perLine }, order.map((own) => own.element)),
    show: (value) => editors.forEach((own, at) => own.show(value?.[at])),
  };
}

const EDITORS = {
  whole: (_, place) => numberBox(place),
  real: (_, place) => numberBox(place),
  text: (_, place) => textBox(place, { parse: String }),
  char: (_, place) => textBox(place, { parse: String }),
  json: (_, place) => textBox(place, { parse: JSON.parse, format: JSON.stringify }),
  struct: (shape, place) => namedParts(shape.fields, place),

  duration(_, place) {
    const seconds = ({ secs, nanos }) => Number(secs) + nanos / 1e9;
    function parse(text) {
      const nanoseconds = Math.round(Number(text.replace(/ ?s$/, "")) * 1e9);
      if (!(nanoseconds >= 0)) throw new Error("give a number of seconds, such as 1.5");
      return { secs: Math.floor(nanoseconds / 1e9), nanos: nanoseconds % 1e9 };
    }
    return textBox(place, { parse, format: (value) => `${brief(seconds(value))} s`, exact: seconds, nudges: true });
  },

  blob() {
    const element = make("span.mono.faint");
    return { element, show: (value) => setText(element, value) };
  },

  bool(_, place) {
    const element = checkBox(place, place.set);
    return { element, show: (value) => (element.checked = value) };
  },

  entity(_, place) {
    const box = textBox(place, { parse: (text) => text.trim() || "null" });
    const target = make("span.line.grow");
    function show(entity) {
      box.show(entity);
      redraw(target, [entity, place.sheet.names[entity]], ([, name]) => {
        if (name === null) return make("span.faint", "gone");
        return entity !== "null" && link(entity, name || "Open");
      });
    }
    return { element: make(".line.reference", box.element, target), show };
  },

  vector(shape, place) {
    const lane = (at) => {
      const path = `${place.path}/${at}`;
      return resolve(shape.of, place.sheet.shapes).kind === "bool" ? editor(shape.of, place.sheet, path) : numberBox(place, path);
    };
    const editors = Array.from({ length: shape.length }, (_, at) => lane(at));
    const side = sideOf(shape);
    // A matrix is stored by column.
    if (side) return lanes(editors, side, editors.map((_, at) => editors[(at % side) * side + Math.floor(at / side)]));
    return lanes(editors, shape.length > 4 ? 3 : shape.length);
  },

  tuple(shape, place) {
    if (!isFlat(shape, place.sheet.shapes)) return namedParts(shape.members.map((of, name) => ({ name, of })), place);
    return lanes(shape.members.map((of, at) => editor(of, place.sheet, `${place.path}/${at}`)), shape.members.length);
  },

  option(shape, place) {
    const toggle = checkBox(place, (isSome) => place.set(isSome ? blank(shape.of, place.sheet.shapes) : null));
    toggle.ariaLabel += " is set";
    const slot = make(".grow");
    let inner;
    function show(value) {
      toggle.checked = value !== null;
      redraw(slot, toggle.checked, (isSome) => {
        inner = isSome ? editor(shape.of, place.sheet, place.path) : null;
        return inner?.element ?? make("span.faint", "None");
      });
      inner?.show(value);
    }
    return { element: make(".element", toggle, slot), show };
  },

  enum(shape, place) {
    const { sheet, path } = place;
    const select = make("select", { disabled: sheet.isReadOnly, "aria-label": place.label() });
    select.append(...shape.variants.map((variant) => make("option", variant.name)));
    select.onchange = () => place.set(blankVariant(shape.variants[select.selectedIndex], sheet.shapes));
    const slot = make("");
    let inner;
    function show(value) {
      const name = typeof value === "string" ? value : Object.keys(value ?? { None: 0 })[0];
      if (select.value !== name) select.value = name;
      redraw(slot, name, () => {
        const of = shape.variants.find((variant) => variant.name === name)?.of ?? null;
        inner = of === null ? null : editor(of, sheet, `${path}/${stepText(name)}`);
        return inner?.element;
      });
      inner?.show(value[name]);
    }
    return { element: make(".stack", select, slot), show };
  },

  list(shape, { sheet, path, attempt, label, set }) {
    const canResize = !sheet.isReadOnly && shape.length === undefined;
    const elements = make(".stack");
    const rest = make("span.note");
    const append = () => set(blank(shape.of, sheet.shapes), `${path}/-`);
    const editors = [];
    function grow() {
      const at = `${path}/${editors.length}`;
      const own = editor(shape.of, sheet, at);
      own.element.classList.add("grow");
      const onclick = () => attempt(() => sheet.erase(at));
      const eraser = canResize && make("button.quiet", { onclick, "aria-label": `Remove ${label(at)}` }, "×");
      elements.append(make(".element", make("span.mono.faint", String(editors.length)), own.element, eraser));
      editors.push(own);
    }
    function show(items) {
      while (editors.length < items.length) grow();
      editors.splice(items.length).forEach(() => elements.lastChild.remove());
      editors.forEach((own, at) => own.show(items[at]));
      const length = sheet.cut[path];
      redraw(rest, [length, items.length], () => {
        if (length) return make("button.link", { onclick: sheet.showMore }, `${count(length - items.length)} more`);
        return items.length === 0 && !canResize && "empty";
      });
    }
    const adder = canResize && make("button.quiet", { onclick: append, "aria-label": `Add to ${label()}` }, "+ Add");
    return { element: make(".stack", elements, rest, adder), show };
  },
};
