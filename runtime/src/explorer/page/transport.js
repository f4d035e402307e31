// Pausing, stepping, recording and going back, and what the game has to say about those.

import { byId, make, redraw, setText } from "./dom.js";
import { act, attempt, call, on, shared, showsReplay, when } from "./game.js";

let isScrubbing = false;
let query = "";
let noticeSeen;

const withStatus = (task) => attempt(async () => task(await call("status")));

export const TRANSPORT = {
  pause: () => withStatus(({ paused }) => call(paused ? "resume" : "pause")),
  back: () => act("rewind", { by: -1 }),
  step: () => withStatus(({ can_rewind }) => call(can_rewind ? "rewind" : "step", { by: 1 })),
  record: () => withStatus(({ recording }) => call("record", { recording: !recording })),
};

/** Only the last place that the slider was dragged to matters. */
async function scrub() {
  if (isScrubbing) return;
  isScrubbing = true;
  for (let reached; reached !== byId("scrubber").value; ) {
    reached = byId("scrubber").value;
    await act("rewind", { frame: Number(reached) });
  }
  isScrubbing = false;
}

function showPauseWhen() {
  redraw(byId("pause-when"), [shared.status?.pause_when, !shared.isInLevel && query], ([awaited, typed]) => {
    if (!awaited) return typed && make("button", { onclick: () => act("pause_when", { query }) }, "Pause when this matches");
    const cancel = make("button.quiet", { onclick: () => act("pause_when"), "aria-label": "Do not pause" }, "×");
    return [make("span.note.grow", `Pauses when ${awaited} matches`), cancel];
  });
}

function showNotice({ notice, run }) {
  const key = `${run} ${notice?.number}`;
  byId("notice").hidden = !notice || key === noticeSeen;
  const dismiss = () => {
    noticeSeen = key;
    byId("notice").hidden = true;
  };
  redraw(byId("notice"), key, () => [make("span.grow", notice?.text), make("button.quiet", { onclick: dismiss, "aria-label": "Dismiss" }, "×")]);
}

export function showTransport(status) {
  const { paused, recording, timeline, frame, can_rewind } = status;
  const [first, last] = timeline ?? [frame, frame];
  setText(byId("pause"), paused ? "Play" : "Pause");
  setText(byId("record"), recording ? "Recording" : "Record");
  byId("record").ariaPressed = recording;
  byId("record").hidden = showsReplay;
  byId("back").disabled = !can_rewind || first >= frame;
  const scrubber = byId("scrubber");
  scrubber.disabled = !can_rewind || first === last;
  scrubber.title = first === last ? "Nothing is recorded" : `From ${when(first)} to ${when(last)}`;
  if (!isScrubbing) Object.assign(scrubber, { min: first, max: last, value: frame });
  showPauseWhen();
  showNotice(status);
}

export function startTransport() {
  for (const [id, action] of Object.entries(TRANSPORT)) byId(id).onclick = action;
  byId("scrubber").onpointerdown = () => act("pause");
  byId("scrubber").oninput = scrub;
  on("searched", (typed) => {
    query = typed;
    showPauseWhen();
  });
}
