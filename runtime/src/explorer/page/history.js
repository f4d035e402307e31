// The difference between two recorded frames, or between the two sides of a desync.

import { changeList, count, labelOf, make, redraw, setText } from "./dom.js";
import { Refusal, act, announce, call, link, shared, tickOffset, when } from "./game.js";

const ENTITIES_IN_PAGE = 100;
const FIELDS_IN_PAGE = 64;

export function historyView() {
  const refreshNow = () => announce("acted");
  const pages = { offset: 0, field_offset: 0 };
  const frameBox = (name) => make("input", { type: "text", inputMode: "numeric", "aria-label": name, onchange: refreshNow });
  const from = frameBox("From frame");
  const to = frameBox("To frame");
  const isAlone = make("input", { type: "checkbox", onchange: refreshNow });
  const comparesSides = make("input", { type: "checkbox", checked: true, onchange: refreshNow });
  const frames = make("span.line", make("label.line.reference", "From", from), make("label.line.reference", "to", to));
  const sides = make("label.line", comparesSides, "This side → the other");
  const range = make("p.note");
  const controls = make(".box.stack", make(".line.wrap", frames, sides, make("label.line", isAlone, "Only the chosen entity")), range);
  const result = make(".stack");
  let asked;
  let pagedFor;

  function pager(key, size, what, hasMore) {
    const turn = (by) => () => {
      pages[key] += by;
      refreshNow();
    };
    const earlier = make("button", { disabled: pages[key] === 0, onclick: turn(-size) }, `Earlier ${what}`);
    const later = make("button", { disabled: !hasMore, onclick: turn(size) }, `More ${what}`);
    return (pages[key] > 0 || hasMore) && make(".line", earlier, later, make("span.note", `from number ${count(pages[key] + 1)}`));
  }

  function difference(answer) {
    const { spawned, despawned, changed, entities, resources } = answer;
    const entity = ({ row, change, components }) =>
      make(".box", make(".line", link(row.entity, labelOf(row)), make("span.mono.faint.grow", row.entity), make(`span.${change}`, change)), changeList(components));
    const hasMoreFields = [...entities.flatMap((own) => own.components), ...resources].some((own) => own.more);
    const span = answer.from === answer.to ? `At ${when(answer.to)}` : `From ${when(answer.from)} to ${when(answer.to)}`;
    return [
      make("p", `${span}: ${count(changed)} changed, ${count(spawned)} spawned, ${count(despawned)} despawned`),
      pager("offset", ENTITIES_IN_PAGE, "entities", pages.offset + entities.length < spawned + despawned + changed),
      pager("field_offset", FIELDS_IN_PAGE, "fields", hasMoreFields),
      entities.map(entity),
      resources.length > 0 && make(".box", make("h3", "Resources"), changeList(resources)),
    ];
  }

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
    const { paused, timeline, frame, run, replay, revision } = shared.status;
    controls.hidden = !paused || !timeline || timeline[0] === timeline[1];
    if (controls.hidden) return invite();
    sides.hidden = !replay?.other;
    frames.hidden = !sides.hidden && comparesSides.checked;
    // Empty fields follow the game's current frame.
    const at = Math.min(Math.max(frame, timeline[0] + 1), timeline[1]);
    from.placeholder = at - 1 - tickOffset();
    to.placeholder = at - tickOffset();
    setText(range, `The recording goes from ${when(timeline[0])} to ${when(timeline[1])}.`);
    const [first, last] = [from, to].map((box) => (frames.hidden ? frame : Number(box.value || box.placeholder) + tickOffset()));
    const question = { from: first, to: last, sides: frames.hidden, entity: isAlone.checked && !shared.isInLevel ? shared.chosen : null };
    if (JSON.stringify(question) !== pagedFor) Object.assign(pages, { offset: 0, field_offset: 0 });
    pagedFor = JSON.stringify(question);
    const key = JSON.stringify([question, pages, run, revision, replay]);
    if (key === asked) return;
    try {
      const answer = await call("diff", { ...question, ...pages });
      redraw(result, [answer, pages], () => difference(answer));
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      redraw(result, error.message, (message) => make("p.refusal", message));
    }
    asked = key;
  }
  return { element: make(".pane", controls, result), refresh, interval: 200 };
}
