// Saving and opening replays, and the strip that says that one is being shown.

import { byId, fileName, make, redraw } from "./dom.js";
import { act, announce, attempt, call, choose, shared, showsReplay, turnToReplay, when } from "./game.js";

async function goToParting() {
  const { parting } = await call("parting");
  if (!parting) throw new Error("The two sides agree on every tick that both have.");
  await call("rewind", { frame: parting.frame });
  byId("replay").querySelector(".parting").textContent = `They first differ at ${when(parting.frame)}. ${parting.difference}`;
  if (parting.entity) choose(parting.entity);
  announce("view", "History");
}

export function showReplay({ replay }) {
  byId("replay").hidden = !replay;
  const close = () => attempt(() => call("close_replay", { replay: false }).then(() => turnToReplay(false)));
  redraw(byId("replay"), replay, () => replay && [
    make("span.grow", make("strong", `Replay: ${fileName(replay.name)}`), " The game itself is left as it is. ", make("span.parting")),
    replay.other && make("button", { onclick: () => attempt(goToParting) }, "Find where they part"),
    replay.other && make("button", { onclick: () => act("swap_sides"), title: replay.other }, "Show the other side"),
    make("button", { onclick: close }, "Back to the game"),
  ]);
}

/** A box with text fields. `submit` gets their values, and may return something to say. */
function form(title, note, labels, action, submit) {
  const inputs = labels.map((label) => make("input", { type: "text", spellcheck: false, "aria-label": label, placeholder: label }));
  const answer = make("p", { role: "status" });
  async function onsubmit(event) {
    event.preventDefault();
    const say = (className) => (textContent) => Object.assign(answer, { className, textContent });
    say("note")("Working…");
    await submit(...inputs.map((input) => input.value.trim() || null)).then(say("note"), (error) => say("refusal")(error.message));
  }
  return make("form.box.stack", { onsubmit }, make("h3", title), make("p.note", note), inputs, make("button", action), answer);
}

export function replaysView() {
  const open = (path, other) => call("open_replay", { replay: false, path, other }).then(() => turnToReplay(true));
  const save = (path) => call("save_replay", { path: path ?? "explorer" }).then((answer) => `Saved as ${answer.path}`);
  const opening = form(
    "Open a replay",
    "Paths are on the game’s machine. Give both sides of a desync to compare them, or no file to look through the game’s own recording.",
    ["Replay", "The other side (optional)"],
    "Open",
    open,
  );
  const saving = form("Save the recording", "The frames that have been recorded of a match become a replay.", ["New file"], "Save", save);
  const back = make("button", { onclick: () => turnToReplay(true) }, "Show the replay that is open");
  const refresh = () => void (back.hidden = showsReplay || !shared.status.has_replay);
  return { element: make(".pane", opening, saving, back), refresh, interval: 500 };
}
