// Where an entity came from, and what the game has done to it since.

import { authoringSheet, card, placeText } from "./authoring.js";
import { changeList, make, redraw, shortName } from "./dom.js";
import { call, link } from "./game.js";

function facts({ object, place, additional, bakers, row }) {
  const baker = ({ baker, added }) => make("", make("span.mono", baker), " ", make("span.faint", added.map(shortName).join(", ")));
  const lines = {
    object: make("span", row ? link(row.object, object) : object, additional && make("span.faint", " (an additional entity)")),
    file: make("span.mono", { title: place.file }, placeText(place)),
    bakers: make("", bakers.length > 0 ? bakers.map(baker) : "none"),
  };
  return card("Baked from", make(".fields", Object.entries(lines).flatMap(([name, value]) => [make("span.name", name), value])));
}

export function originSide(entity) {
  const top = make("");
  const sheet = authoringSheet();
  const list = make("");
  const changes = card("Changed by the game", list);

  async function show() {
    const origin = await sheet.follow(() => call("origin", { entity }), (answer) => answer.source);
    const { source } = origin;
    redraw(top, [origin.baked, source?.object, source?.place, source?.bakers], () => {
      if (source) return facts(source);
      return make("p.empty", origin.baked ? "Its scene is not open live, so its source is not known." : "The game spawned this entity.");
    });
    changes.hidden = !origin.changes;
    redraw(list, origin.changes ?? [], (own) => (own.length > 0 ? changeList(own) : make("span.faint", "Nothing: it is as it was baked.")));
  }
  return { element: make("", top, sheet.element, changes), show };
}
