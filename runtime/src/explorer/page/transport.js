// Pausing, stepping, recording and going back.

import { byId, setText } from "./dom.js";
import { act, shared } from "./game.js";

/** The user's choice, which is sent again to a restarted game. */
let wantsRecording;
let isScrubbing = false;

function stepBy(frames) {
  const { recorded, frame, paused } = shared.status;
  const target = frames < 0 ? recorded.findLast((own) => own < frame) : paused && recorded.find((own) => own > frame);
  if (typeof target === "number") act("rewind", { frame: target });
  else if (frames > 0) act("step");
}

/** Only the last place that the slider was dragged to matters. */
async function scrub() {
  if (isScrubbing) return;
  isScrubbing = true;
  const { recorded } = shared.status;
  for (let reached; reached !== byId("scrubber").value; ) {
    reached = byId("scrubber").value;
    await act("rewind", { frame: recorded[reached] });
  }
  isScrubbing = false;
}

export function showTransport({ paused, recording, recorded, frame }, isNewRun) {
  setText(byId("pause"), paused ? "Play" : "Pause");
  byId("record").ariaPressed = recording;
  byId("back").disabled = !recorded.some((own) => own < frame);
  const scrubber = byId("scrubber");
  scrubber.disabled = recorded.length < 2;
  if (!isScrubbing) {
    scrubber.max = Math.max(recorded.length - 1, 0);
    scrubber.value = recorded.includes(frame) ? recorded.indexOf(frame) : scrubber.max;
  }
  if (isNewRun && !recording && wantsRecording !== false) act("record", { recording: true, while_cheap: !wantsRecording });
}

export function startTransport() {
  byId("pause").onclick = () => act(shared.status.paused ? "resume" : "pause");
  byId("back").onclick = () => stepBy(-1);
  byId("step").onclick = () => stepBy(1);
  byId("record").onclick = () => act("record", { recording: (wantsRecording = !shared.status.recording) });
  byId("scrubber").onpointerdown = () => shared.status.paused || act("pause");
  byId("scrubber").oninput = scrub;
}
