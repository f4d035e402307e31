// Making elements. Data from the game is always inserted as text, never as HTML.

/** `make("p.note", { title: "…", onclick }, "text", child)` */
export function make(selector, ...contents) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes);
  for (const content of contents.flat()) {
    if (content === null || content === undefined || content === false) continue;
    if (content instanceof Node || typeof content !== "object") element.append(content);
    else for (const [key, value] of Object.entries(content)) setProperty(element, key, value);
  }
  return element;
}

function setProperty(element, key, value) {
  if (key.startsWith("--") || key === "background") element.style.setProperty(key, value);
  else if (key.includes("-") || key === "role" || key === "list") element.setAttribute(key, value);
  else element[key] = value;
}

export const byId = (id) => document.getElementById(id);

export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

const drawnFrom = new WeakMap();

/** Draws again only if `data` has changed, so that focus, selection and a click under way survive. */
export function redraw(element, data, draw) {
  const key = JSON.stringify(data);
  if (drawnFrom.get(element) === key) return;
  drawnFrom.set(element, key);
  element.replaceChildren(...[draw(data)].flat(2).filter(Boolean));
}

let toastTimer;

export function toast(text) {
  byId("toast").textContent = text;
  byId("toast").hidden = false;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (byId("toast").hidden = true), 5000);
}

/** The context of a canvas, cleared, in CSS pixels. */
export function pen(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = "12px system-ui, sans-serif";
  return { context, width, height };
}

/** A canvas cannot read `light-dark()`, so the colour is resolved through an element. */
export function themeColour(name) {
  const probe = document.body.appendChild(make("span"));
  probe.style.color = `var(--${name})`;
  const colour = getComputedStyle(probe).color;
  probe.remove();
  return colour;
}

const PALETTE = ["#e0733a", "#4a90d9", "#43a86f", "#b36ad1", "#d4a72c", "#dc5d83", "#36a9b3", "#8b93a3"];

export const seriesColour = (index) => PALETTE[index % PALETTE.length];
export const swatch = (colour) => make("span.swatch", { background: colour });
export const count = (number) => number.toLocaleString("en");
export const plural = (number, one, many = `${one}s`) => `${count(number)} ${number === 1 ? one : many}`;
export const shortName = (type) => type.replace(/^kiln\./, "");
export const fileName = (path) => path.split(/[\\/]/).pop();
export const labelOf = (row) => row.name || row.types || "Entity";

/** A value as one line of read-only text, with all its digits. */
export function inWords(value) {
  if (Array.isArray(value)) return `(${value.map(inWords).join(", ")})`;
  if (value === null || typeof value !== "object") return String(value ?? "None");
  return `{${Object.entries(value).map(([key, field]) => `${key}: ${inWords(field)}`).join(", ")}}`;
}

/** A number that fits a narrow field. */
export const brief = (value) => String(typeof value !== "number" || Number.isInteger(value) ? value : Number(value.toPrecision(5)));

/** What happened to some components, field by field. */
export function changeList(changes) {
  const lines = changes.flatMap(({ type, change, fields, value, more }) => {
    if (!fields) {
      const text = value === undefined || inWords(value) === "{}" ? "" : ` ${inWords(value)}`;
      return [make("span", shortName(type)), make("span.mono", make(`span.${change}`, change), text)];
    }
    const listed = fields.flatMap(({ path, before, after }) => [
      make("span", shortName(type), make("span.faint", path.replaceAll("/", "."))),
      make("span.mono", make("span.faint", inWords(before), " → "), inWords(after)),
    ]);
    return more ? [...listed, make("span", shortName(type)), make("span.faint", `and ${plural(more, "more field")}`)] : listed;
  });
  return make(".difference", lines);
}
