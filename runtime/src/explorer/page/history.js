// The difference between two recorded frames.

import { changeList, count, labelOf, make, redraw, setText } from "./dom.js";
import { Refusal, act, announce, call, link, shared } from "./game.js";

function difference({ spawned, despawned, changed, entities, resources }) {
  const total = spawned + despawned + changed;
  const entity = ({ row, change, components }) =>
    make(".box", make(".line", link(row.entity, labelOf(row)), make("span.mono.faint.grow", row.entity), make(`span.${change}`, change)), changeList(components));
  return [
    make("p", `${count(changed)} changed, ${count(spawned)} spawned, ${count(despawned)} despawned`),
    entities.map(entity),
    total > entities.length && make("p.note", `The first ${entities.length} are shown. Choose an entity to see it alone.`),
    resources.length > 0 && make(".box", make("h3", "Resources"), changeList(resources)),
  ];
}

export function historyView() {
  const refreshNow = () => announce("acted");
  const frameBox = (name) => make("input", { type: "text", inputMode: "numeric", "aria-label": name, onchange: refreshNow });
  const from = frameBox("From frame");
  const to = frameBox("To frame");
  const isAlone = make("input", { type: "checkbox", onchange: refreshNow });
  const range = make("p.note");
  const controls = make(
    ".box.stack",
    make(".line", make("label.line.reference", "From", from), make("label.line.reference", "to", to), make("label.line", isAlone, "Only the chosen entity")),
    range,
  );
  const result = make(".stack");
  let asked;

  function invite() {
    asked = undefined;
    redraw(result, shared.status.paused, (isPaused) =>
      make(
        ".empty",
        make("p", isPaused ? "Step, or record for a while, to have two frames to compare." : "Pause the game to compare two frames."),
        !isPaused && make("button", { onclick: () => act("pause") }, "Pause"),
      ),
    );
  }

  async function refresh() {
    const { paused, recorded, frame, run } = shared.status;
    controls.hidden = !paused || recorded.length < 2;
    if (controls.hidden) return invite();
    // Empty fields follow the game's current frame.
    const at = Math.max(recorded.indexOf(frame), 1);
    from.placeholder = recorded[at - 1];
    to.placeholder = recorded[at];
    setText(range, `${recorded.length} frames are recorded, from ${recorded[0]} to ${recorded.at(-1)}.`);
    const [first, last] = [from, to].map((box) => Number(box.value || box.placeholder));
    const question = { from: first, to: last, entity: isAlone.checked ? shared.chosen : null };
    const key = JSON.stringify([question, run, recorded.at(-1)]);
    if (key === asked) return;
    try {
      redraw(result, await call("diff", question), difference);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      redraw(result, error.message, (message) => make("p.refusal", message.split(";")[0]));
    }
    asked = key;
  }
  return { element: make(".pane", controls, result), refresh, interval: 200 };
}
