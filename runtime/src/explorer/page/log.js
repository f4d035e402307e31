// The last change sets and errors.

import { count, make, redraw } from "./dom.js";
import { call, when } from "./game.js";

function entry({ kind, frame, title, text, times }) {
  const heading = make(
    ".line",
    make(`h3.grow.${kind}`, title),
    times > 1 && make("span.tag", `${count(times)} times`),
    make("span.faint", when(frame)),
  );
  return make(".box", heading, text && make("pre", text));
}

export function logView() {
  const element = make(".pane");
  async function refresh() {
    redraw(element, (await call("log")).entries, (entries) =>
      entries.length > 0 ? entries.map(entry) : make("p.empty", "Save a scene, and what it changed shows here. So do errors."),
    );
  }
  return { element, refresh, interval: 500 };
}
