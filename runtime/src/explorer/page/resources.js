// The world's resources.

import { cards } from "./cards.js";
import { make } from "./dom.js";
import { call } from "./game.js";

export function resourcesView() {
  const deck = cards(undefined);
  deck.element.classList.add("box");
  async function refresh() {
    const { resources, names } = await call("resources", { longest_list: deck.longestList });
    await deck.show(resources, names);
  }
  return { element: make(".pane", deck.destination, deck.element), refresh, interval: 200 };
}
