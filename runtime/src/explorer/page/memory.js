// The archetypes, and the memory that they use.

import { count, make, plural, redraw, shortName } from "./dom.js";
import { announce, call } from "./game.js";

const MOST_SHOWN = 300;

function size(bytes) {
  const power = Math.min(Math.floor(Math.log10(bytes || 1) / 3), 3);
  return `${Number((bytes / 1000 ** power).toPrecision(3))} ${["B", "kB", "MB", "GB"][power]}`;
}

function row({ types, entities, tables, capacity, bytes }) {
  const tag = (type) => make("button.tag", { onclick: () => announce("search", `"+${type}"`), title: "Find them" }, shortName(type));
  const fill = make(".bar", { "--share": `${(100 * entities) / capacity}%`, title: `Room for ${count(capacity)}` });
  return make("tr", [types.map(tag), count(entities), count(tables), fill, size(bytes)].map((cell) => make("td", cell)));
}

export function memoryView() {
  const element = make(".pane");
  async function refresh() {
    redraw(element, (await call("archetypes")).archetypes, (archetypes) => {
      const bytes = archetypes.reduce((total, own) => total + own.bytes, 0);
      const headings = ["Components", "Entities", "Tables", "Full", "Memory"].map((name) => make("th", name));
      return [
        make("p", `${plural(archetypes.length, "archetype")} in ${size(bytes)}`, make("span.faint", ", without what values hold on the heap")),
        make(".box", make("table", make("thead", make("tr", headings)), make("tbody", archetypes.slice(0, MOST_SHOWN).map(row)))),
        archetypes.length > MOST_SHOWN && make("p.note", `The fullest ${MOST_SHOWN} are shown.`),
      ];
    });
  }
  return { element, refresh, interval: 1000 };
}
