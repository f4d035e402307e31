// Talking to the game, and what the parts of the page share.

import { count, make, toast } from "./dom.js";

const address = new URLSearchParams(location.hash.slice(1));
const token = address.get("token");
export const showsReplay = address.has("replay");

/** Loads the page again, for the replay that is open or for the game. */
export function turnToReplay(isWanted) {
  if (isWanted === showsReplay) location.reload();
  else location.hash = `token=${token}${isWanted ? "&replay" : ""}`;
}

/** The game refused a request. Any other error means that the game cannot be reached. */
export class Refusal extends Error {
  constructor(status, { message, help }) {
    super(help ? `${message}; ${help}` : message);
    this.status = status;
  }
}

export async function call(method, parameters = {}, signal) {
  const response = await fetch(`/v1/${method}`, {
    method: "POST",
    headers: { Authorization: `Bearer ${token}` },
    body: JSON.stringify({ replay: showsReplay, ...parameters }),
    signal,
  });
  const body = await response.json();
  if (!response.ok) throw new Refusal(response.status, body.error);
  return body;
}

export const shared = {
  /** The last answer to `status`. */
  status: null,
  /** Whether the tree and the map show the scenes’ files, rather than the running game. */
  isInLevel: false,
  /** The handle of the entity that is being looked at, or in the level the id of an object. */
  chosen: null,
  events: new EventTarget(),
};

export const announce = (name, detail) => shared.events.dispatchEvent(new CustomEvent(name, { detail }));
export const on = (name, listener) => shared.events.addEventListener(name, (event) => listener(event.detail));

export function showLevel(isInLevel) {
  if (isInLevel === shared.isInLevel || showsReplay) return;
  Object.assign(shared, { isInLevel, chosen: null });
  announce("mode");
  announce("chosen");
  announce("acted");
}

export function choose(id) {
  if (id) showLevel(id.startsWith("scene:"));
  shared.chosen = id;
  announce("chosen");
}

let lastTask = Promise.resolve();

/** Runs `task` after the earlier ones, so that keys which are pressed quickly all count, and in their order. */
export function inTurn(task) {
  const own = lastTask.then(task);
  lastTask = own.catch(() => {}).then(() => announce("acted"));
  return own;
}

/** Reports a refusal that has no field to be shown beside. */
export const attempt = (task) => inTurn(task).catch((error) => toast(error.message));
export const act = (method, parameters) => attempt(() => call(method, parameters));

/** In a match, the state after n ticks is named by the last of them. */
export const tickOffset = () => Number(shared.status.match);
export const when = (frame) => (frame < tickOffset() ? "the start" : `${shared.status.match ? "tick" : "frame"} ${count(frame - tickOffset())}`);

export const link = (entity, text) => make("button.link.clip", { onclick: () => choose(entity), title: entity }, text);

let types = new Map();
on("restarted", () => (types = new Map()));

const keyOf = (name, isResource) => `${isResource} ${name}`;

/** Makes sure that `typeOf` knows these types. */
export async function learnTypes(names, isResource) {
  if (types.size > 0 && names.every((name) => types.has(keyOf(name, isResource)))) return;
  types = new Map((await call("types")).types.map((type) => [keyOf(type.name, type.resource), type]));
}

export const typeOf = (name, isResource) => types.get(keyOf(name, isResource));
export const addableTypes = () => [...types.values()].filter((type) => !type.resource && type.writable && type.shapes);

/**
 * Runs `refresh` again and again, one run at a time, and by default pauses while the tab is hidden. Returns a function
 * that asks for a run at once.
 */
export function keepFresh(refresh, milliseconds, { evenIfHidden = false } = {}) {
  let timer;
  let isRunning = false;
  let isWanted = false;
  async function run() {
    clearTimeout(timer);
    isWanted = isRunning;
    if (isRunning) return;
    isRunning = true;
    try {
      if (evenIfHidden || !document.hidden) await refresh();
    } catch (error) {
      // The banner says when the game cannot be reached.
      const isUnreachable = error instanceof Refusal || (error instanceof TypeError && /fetch|load/i.test(error.message));
      if (!isUnreachable) reportError(error);
    }
    isRunning = false;
    timer = setTimeout(run, isWanted ? 0 : milliseconds());
  }
  on("acted", run);
  timer = setTimeout(run);
  return run;
}
