// Who changed a value: its past with the system behind each change, and a plot if it has numbers.

import { brief, inWords, make, pen, redraw, seriesColour, setText, themeColour } from "./dom.js";
import { Refusal, act, announce, call, on, shared, when } from "./game.js";

const ROWS_IN_PAGE = 100;
const LIVE_POINTS = 2000;

/** `{ entity, type, path, label }`. Without a type it is the entity's life, and without an entity a resource. */
let subject = null;
on("trace", (wanted) => {
  subject = wanted;
  announce("view", "Trace");
});

export const tracer = (text, name, wanted) =>
  make("button.quiet", { onclick: () => announce("trace", wanted()), title: "Who changed this?", "aria-label": name }, text);

/** A value's own numbers, if it is one or a short list of them. */
function numbersOf(value) {
  if (value?.nanos !== undefined) return [Number(value.secs) + value.nanos / 1e9];
  const lanes = [value].flat().map((lane) => (typeof lane === "boolean" ? Number(lane) : lane));
  return lanes.length <= 4 && lanes.every(Number.isFinite) ? lanes : [];
}

function plot(canvas, points, last) {
  const all = points.flatMap((point) => numbersOf(point.value));
  canvas.hidden = all.length === 0;
  if (canvas.hidden) return;
  const { context, width, height } = pen(canvas);
  const [least, greatest] = [Math.min, Math.max].map((pick) => all.reduce((best, number) => pick(best, number)));
  const first = points[0].frame;
  const x = (frame) => (width * (frame - first)) / (last - first || 1);
  const y = (number) => 18 + (height - 36) * (greatest === least ? 0.5 : (greatest - number) / (greatest - least));
  for (let lane = 0; lane < 4; lane++) {
    Object.assign(context, { strokeStyle: seriesColour(lane), lineWidth: 1.5 });
    context.beginPath();
    let isDrawing = false;
    points.forEach(({ frame, value }, at) => {
      const number = numbersOf(value)[lane];
      if (number !== undefined) {
        context[isDrawing ? "lineTo" : "moveTo"](x(frame), y(number));
        context.lineTo(x(points[at + 1]?.frame ?? last), y(number));
      }
      isDrawing = number !== undefined;
    });
    context.stroke();
  }
  context.fillStyle = themeColour("faint");
  context.fillRect(x(shared.status.frame), 0, 1, height);
  context.fillText(brief(greatest), 2, 12);
  context.fillText(`${brief(least)} · from ${when(first)} to ${when(last)}`, 2, height - 3);
  canvas.onclick = (event) => act("rewind", { frame: Math.round(first + ((last - first) * event.offsetX) / width) });
}

function row({ frame, system, value, exists, exact, isFirst }) {
  const life = isFirst ? (exists ? "alive" : "not yet spawned") : exists ? "spawned" : "despawned";
  const unknown = exact ? "the program, an edit or a scene" : "unknown: these frames cannot be played again";
  const who = isFirst ? make("span.faint", "as it was then") : system ? make("span.mono", { title: system }, system.split("::").pop()) : make("span.faint", unknown);
  const moment = make("button.link", { onclick: () => act("rewind", { frame }) }, when(frame));
  return make("tr", make("td.mono", subject.type ? (exists ? inWords(value) : "absent") : life), make("td.wraps", who), make("td", moment));
}

export function traceView() {
  const title = make("h2");
  const canvas = make("canvas.timeline", { "aria-label": "Plot" });
  const body = make("tbody");
  const footer = make(".line");
  const table = make("table", make("thead", make("tr", ["Value", "Changed by", "When"].map((name) => make("th", name)))), body);
  const hint = make("p.empty", "Click the name of a field, to plot it and see who changed it.");
  const box = make(".box.stack", title, canvas, table, footer);
  /** What has been found: `changes` newest first, then `first`. `live` has the values that were seen since. */
  let found = {};

  async function lookBack(own) {
    try {
      const { changes, first, next } = await call("blame", { ...own.subject, before: own.next });
      Object.assign(own, { changes: [...own.changes, ...changes], first: { ...first, isFirst: true }, next });
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      Object.assign(own, { next: null, refusal: error.message });
    }
  }

  async function sample(own) {
    const { entity, type, path } = own.subject;
    const { frame } = shared.status;
    const answer = await (entity ? call("entity", { entity }) : call("resources")).catch(() => ({}));
    const whole = (answer.components ?? answer.resources)?.find((each) => each.type === type)?.value;
    const value = path.split("/").slice(1).reduce((part, step) => part?.[step], whole);
    own.live = [...own.live.slice(-LIVE_POINTS), { frame, value }];
  }

  function drawFooter({ next, refusal, rows, changes }) {
    const more = () => {
      found.rows += ROWS_IN_PAGE;
      announce("acted");
    };
    if (refusal) return make("p.note", refusal);
    const isLooking = next !== null && changes < rows;
    return [
      isLooking ? make("span.note", "Playing earlier frames again…") : (next !== null || changes > rows) && make("button", { onclick: more }, "Earlier changes"),
      !shared.status.paused && make("button", { onclick: () => (found = {}) }, "Ask again"),
    ];
  }

  async function refresh() {
    hint.hidden = Boolean(subject);
    box.hidden = !subject;
    if (!subject) return;
    const { paused, timeline, frame, run, revision, replay } = shared.status;
    const key = JSON.stringify([run, revision, replay, paused && timeline?.[1]]);
    if (found.subject !== subject || (paused && found.key !== key)) found = { subject, key, changes: [], live: [], rows: ROWS_IN_PAGE };
    const own = found;
    setText(title, subject.label);
    if (own.next !== null && own.changes.length < own.rows) await lookBack(own);
    if (!paused && subject.type && frame > (replay ? timeline[1] : 0)) await sample(own);
    if (own.subject !== subject) return;
    const past = [...own.changes, own.first].filter(Boolean);
    const points = [...past.toReversed(), ...own.live.filter((point) => !past[0] || point.frame > past[0].frame)];
    plot(canvas, points, Math.max(timeline?.[1] ?? 0, points.at(-1)?.frame ?? 0));
    table.hidden = past.length === 0;
    redraw(body, [subject.label, past.slice(0, own.rows)], ([, shown]) => shown.map(row));
    redraw(footer, { next: own.next ?? null, refusal: own.refusal, rows: own.rows, changes: own.changes.length, paused }, drawFooter);
  }
  return { element: make(".pane", hint, box), refresh, interval: 100 };
}
