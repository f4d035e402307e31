// The systems in their order, under a timeline of recent frames.

import { make, pen, plural, redraw, seriesColour, setText, swatch, themeColour } from "./dom.js";
import { announce, call, when } from "./game.js";

const FRAMES = 240;
const COLOURED = 7;

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const mean = (numbers) => sum(numbers) / (numbers.length || 1);
const duration = (microseconds) => (microseconds < 1000 ? `${microseconds.toFixed(1)} µs` : `${(microseconds / 1000).toFixed(2)} ms`);

/** A group's time is the sum of its systems' times. */
function withGroupTimes(systems) {
  return systems.map((system, at) => {
    if (!system.group) return system;
    const end = systems.findIndex((other, place) => place > at && other.depth <= system.depth);
    const members = systems.slice(at + 1, end < 0 ? undefined : end);
    return { ...system, microseconds: system.microseconds.map((_, frame) => sum(members.map((own) => own.microseconds[frame]))) };
  });
}

function details({ name, reads, writes, queries, place, idle }) {
  const query = ({ components, entities }) => make("", make("span.mono", components.join(", ") || "any entity"), make("span.faint", ` ${plural(entities, "entity", "entities")}`));
  const lines = {
    "Last turn": idle ? make("span.warning", `It did not run: ${idle}.`) : "It ran.",
    Reads: reads.join(", ") || "nothing",
    Writes: writes.join(", ") || "nothing",
    Matches: queries.length > 0 ? queries.map(query) : "it has no query",
    Place: place.join(" "),
  };
  return [make("h3.mono", name), make(".fields", Object.entries(lines).flatMap(([key, value]) => [make("span.name", key), make("", value)]))];
}

export function systemsView() {
  const chosenBox = make(".box.sticky", { hidden: true });
  let chosen;
  const chooser = (name) => () => {
    chosen = name;
    announce("acted");
  };
  const canvas = make("canvas.timeline", { "aria-label": "Recent frames" });
  const caption = make("p.note");
  const timeHeading = make("th");
  const body = make("tbody");
  const colours = new Map();
  let answer;
  /** The frame under the pointer, if any. The timeline stands still meanwhile. */
  let pointed = null;

  function drawTimeline() {
    const { context, width, height } = pen(canvas);
    // One slow frame must not flatten the rest.
    const usual = answer.microseconds.toSorted((left, right) => left - right)[Math.floor(answer.frames.length * 0.95)];
    const top = 1.4 * (usual || 1);
    const step = width / FRAMES;
    const [rest, faint] = ["line", "faint"].map(themeColour);
    answer.microseconds.forEach((whole, frame) => {
      const bar = (colour, from, time) => {
        context.fillStyle = colour;
        context.fillRect(frame * step, height * (1 - (from + time) / top), Math.ceil(step), (height * time) / top);
      };
      bar(rest, 0, whole);
      let from = 0;
      for (const { name, microseconds } of answer.systems.filter((system) => colours.has(system.name))) {
        bar(colours.get(name), from, microseconds[frame]);
        from += microseconds[frame];
      }
      if (frame === pointed) bar("#8888", 0, top);
    });
    context.fillStyle = faint;
    context.fillText(duration(top), 2, 12);
  }

  function drawTable() {
    const timeOf = (times) => (pointed === null ? mean(times) : times[pointed]);
    const whole = timeOf(answer.microseconds);
    setText(timeHeading, pointed === null ? "Mean" : "Then");
    const span = pointed === null ? `The last ${answer.frames.length} frames took a mean of` : `The frame up to ${when(answer.frames[pointed])} took`;
    setText(caption, `${span} ${duration(whole)}. Systems that run at once are stacked. Choose one for its details.`);
    // Only the times are written anew, so that a name keeps the focus.
    redraw(body, answer.systems.map(({ name, depth, group }) => [name, depth, group, colours.get(name)]), (systems) =>
      systems.map(([name, depth, isGroup, colour]) => {
        const label = make("button.link", { onclick: chooser(name), title: name }, make(isGroup ? "strong" : "span", name.split("::").pop()));
        return make("tr", make("td", { "--depth": depth }, colour && swatch(colour), label), make("td", make(".bar")), make("td"), make("td.faint"));
      }),
    );
    withGroupTimes(answer.systems).forEach(({ running, microseconds }, at) => {
      const [, share, time, slowest] = body.children[at].children;
      body.children[at].classList.toggle("idle", !running);
      share.firstChild.style.setProperty("--share", `${(100 * timeOf(microseconds)) / (whole || 1)}%`);
      setText(time, duration(timeOf(microseconds)));
      setText(slowest, duration(Math.max(0, ...microseconds)));
    });
  }

  function point(frame) {
    pointed = frame < answer?.frames.length ? frame : null;
    if (!answer) return;
    drawTimeline();
    drawTable();
  }
  canvas.onpointermove = (event) => point(Math.max(0, Math.floor((event.offsetX / canvas.clientWidth) * FRAMES)));
  canvas.onpointerleave = () => point(undefined);

  async function refresh() {
    if (pointed !== null) return;
    answer = await call("systems");
    const slowest = answer.systems.filter((system) => !system.group).sort((left, right) => mean(right.microseconds) - mean(left.microseconds));
    for (const { name } of slowest.slice(0, COLOURED)) if (!colours.has(name)) colours.set(name, seriesColour(colours.size));
    point(undefined);
    chosenBox.hidden = !answer.systems.some((system) => system.name === chosen);
    if (!chosenBox.hidden) redraw(chosenBox, { name: chosen, ...(await call("system", { name: chosen })) }, details);
  }
  const table = make("table", make("thead", make("tr", make("th", "System"), make("th"), timeHeading, make("th", "Slowest"))), body);
  return { element: make(".pane", make(".box", canvas, caption), make(".box", table), chosenBox), refresh, interval: 300 };
}
