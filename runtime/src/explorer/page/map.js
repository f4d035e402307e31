// Where entities or objects are, seen along one axis. Drag to pan or to move an object, turn the wheel to zoom, and click to choose.

import { count, make, pen, redraw, seriesColour, swatch, themeColour } from "./dom.js";
import { call, choose, on, shared } from "./game.js";
import { currentScene, edit } from "./level.js";

const PLANES = { "From above (x, z)": [0, 2, 1], "From the front (x, y)": [0, 1, -1], "From the side (z, y)": [2, 1, -1] };
const REACH = 14;

let chosenPosition = null;
on("chosen", () => (chosenPosition = null));
on("seen", ({ row, components }) => {
  if (row.entity !== shared.chosen) return;
  chosenPosition = components.find((own) => own.type === "kiln.LocalToWorld")?.value.slice(12, 15);
});

on("seen object", ({ row, position }) => row.object === shared.chosen && (chosenPosition = position));

export function mapView() {
  const canvas = make("canvas", { "aria-label": "Map" });
  const planes = make("select", { "aria-label": "View" }, Object.keys(PLANES).map((name) => make("option", name)));
  const legend = make(".legend.box");
  const colours = new Map();
  let layers = [];
  let isPlaneChosen = false;
  /** The middle of the view, and pixels per unit. The view follows the entities until the user moves it. */
  const camera = { x: 0, y: 0, zoom: 1, follows: true, isPlaced: false };

  function flatten(positions, at = 0) {
    const [across, up, sign] = PLANES[planes.value];
    return [positions[3 * at + across], sign * positions[3 * at + up]];
  }

  function toScreen([x, y]) {
    return [canvas.clientWidth / 2 + (x - camera.x) * camera.zoom, canvas.clientHeight / 2 + (y - camera.y) * camera.zoom];
  }

  const pointsOf = (layer) => layer.entities.map((_, at) => flatten(layer.positions, at));

  function fit() {
    const points = layers.flatMap(pointsOf);
    if (points.length === 0) return;
    const [[left, right], [top, bottom]] = [0, 1].map((axis) => {
      const values = points.map((point) => point[axis]);
      return [Math.min(...values), Math.max(...values)];
    });
    const zoom = 0.8 * Math.min(canvas.clientWidth / (right - left || 10), canvas.clientHeight / (bottom - top || 10));
    const pull = camera.isPlaced && Math.abs(Math.log2(zoom / camera.zoom)) < 1 ? 0.2 : 1;
    camera.x += ((left + right) / 2 - camera.x) * pull;
    camera.y += ((top + bottom) / 2 - camera.y) * pull;
    camera.zoom += (zoom - camera.zoom) * pull;
    camera.isPlaced = true;
  }

  function drawGrid({ context, width, height }) {
    const step = 10 ** Math.ceil(Math.log10(30 / camera.zoom));
    const [originX, originY] = toScreen([0, 0]);
    const gap = step * camera.zoom;
    context.fillStyle = themeColour("line");
    for (let x = originX % gap; x < width; x += gap) context.fillRect(Math.round(x), 0, 1, height);
    for (let y = originY % gap; y < height; y += gap) context.fillRect(0, Math.round(y), width, 1);
    context.fillStyle = themeColour("faint");
    context.fillText(`Grid: ${Number(step.toPrecision(1))}`, 12, 22);
  }

  /** The chosen entity may be missing from a large layer, of which the game sends only a sample. */
  function chosenPoint() {
    const layer = layers.find((own) => own.entities.includes(shared.chosen));
    return layer ? flatten(layer.positions, layer.entities.indexOf(shared.chosen)) : chosenPosition && flatten(chosenPosition);
  }

  let labelled = new Set();
  function draw() {
    const surface = pen(canvas);
    const { context } = surface;
    const text = themeColour("text");
    drawGrid(surface);
    const labels = [];
    for (const layer of layers.toReversed()) {
      const radius = layer.count > 200 ? 1.4 : 4;
      context.fillStyle = colours.get(layer.types);
      context.beginPath();
      pointsOf(layer).map(toScreen).forEach(([x, y], at) => {
        context.moveTo(x + radius, y);
        context.arc(x, y, radius, 0, 2 * Math.PI);
        const isClear = ([, otherX, otherY]) => Math.abs(otherX - x) > 70 || Math.abs(otherY - y) > 13;
        if (layer.names[at] && labels.every(isClear)) labels.push([layer.names[at], x, y, layer.entities[at]]);
      });
      context.fill();
    }
    labelled = new Set(labels.map((label) => label[3]));
    Object.assign(context, { fillStyle: text, strokeStyle: themeColour("back"), lineWidth: 3, lineJoin: "round" });
    for (const [name, x, y] of labels) {
      context.strokeText(name, x + 11, y + 4);
      context.fillText(name, x + 11, y + 4);
    }
    const chosen = chosenPoint();
    if (!chosen) return;
    Object.assign(context, { strokeStyle: text, lineWidth: 2 });
    context.beginPath();
    context.arc(...toScreen(chosen), 8, 0, 2 * Math.PI);
    context.stroke();
  }

  /** A dot of a small layer is easier to hit. Of dots on one spot the labelled comes first. */
  function dotsUnder(event) {
    const hits = layers.toReversed().flatMap((layer) =>
      pointsOf(layer).map(toScreen).map(([x, y], at) => ({
        entity: layer.entities[at],
        positions: layer.positions,
        at,
        isLabelled: labelled.has(layer.entities[at]),
        distance: Math.hypot(x - event.offsetX, y - event.offsetY) - (layer.count > 200 ? 0 : 6),
      })),
    );
    const nearest = hits.reduce((least, hit) => Math.min(least, hit.distance), REACH);
    return hits.filter((hit) => hit.distance < Math.min(nearest + 2, REACH)).sort((left, right) => right.isLabelled - left.isLabelled);
  }

  /** Each click takes the next of the dots on one spot. */
  function pick(event) {
    const stack = dotsUnder(event);
    const next = stack[(stack.findIndex((hit) => hit.entity === shared.chosen) + 1) % stack.length];
    if (next && next.entity !== shared.chosen) choose(next.entity);
  }

  /** `position` with its two lanes in the plane set to a point of the map, with no more digits than a few pixels need. */
  function inPlane(position, point) {
    const [across, up, sign] = PLANES[planes.value];
    const digits = Math.min(Math.max(Math.ceil(Math.log10(camera.zoom / 4)), 0), 4);
    return position.with(across, Number(point[0].toFixed(digits))).with(up, Number((sign * point[1]).toFixed(digits)));
  }

  /** While a button is down: where it went down, whether the pointer has moved since, and the object that it holds. */
  let drag = null;
  canvas.onpointerdown = (event) => {
    canvas.setPointerCapture(event.pointerId);
    const stack = shared.isInLevel ? dotsUnder(event) : [];
    const dot = stack.find((hit) => hit.entity === shared.chosen) ?? stack[0];
    drag = { x: event.offsetX, y: event.offsetY, hasMoved: false, dot, start: dot ? flatten(dot.positions, dot.at) : [camera.x, camera.y] };
  };
  canvas.onpointermove = ({ offsetX, offsetY, buttons }) => {
    if (!drag || !buttons || !(drag.hasMoved ||= Math.hypot(offsetX - drag.x, offsetY - drag.y) >= 4)) return;
    const { dot, start } = drag;
    const shift = [offsetX - drag.x, offsetY - drag.y].map((pixels) => pixels / camera.zoom);
    camera.follows = false;
    if (dot) dot.positions.splice(3 * dot.at, 3, ...inPlane(dot.positions.slice(3 * dot.at, 3 * dot.at + 3), start.map((lane, axis) => lane + shift[axis])));
    else Object.assign(camera, { x: start[0] - shift[0], y: start[1] - shift[1] });
    draw();
  };
  canvas.onpointercancel = () => (drag = null);
  canvas.onpointerup = async (event) => {
    const own = drag;
    if (!own?.hasMoved) pick(event);
    else if (own.dot) await edit(own.dot.entity, { action: "place", position: own.dot.positions.slice(3 * own.dot.at, 3 * own.dot.at + 3) });
    if (drag === own) drag = null;
  };
  canvas.onwheel = (event) => {
    event.preventDefault();
    const zoom = Math.min(Math.max(camera.zoom * Math.exp(-event.deltaY / 500), 1e-6), 1e6);
    const shift = 1 / camera.zoom - 1 / zoom;
    camera.x += (event.offsetX - canvas.clientWidth / 2) * shift;
    camera.y += (event.offsetY - canvas.clientHeight / 2) * shift;
    Object.assign(camera, { zoom, follows: false });
    draw();
  };
  const follow = () => Object.assign(camera, { follows: true, isPlaced: false });
  planes.onchange = () => {
    isPlaneChosen = true;
    follow();
  };

  function drawLegend(total) {
    const kinds = new Map();
    for (const layer of layers) kinds.set(layer.types, (kinds.get(layer.types) ?? 0) + layer.count);
    const shown = layers.reduce((sum, layer) => sum + layer.entities.length, 0);
    redraw(legend, [[...kinds].sort((left, right) => right[1] - left[1]).slice(0, 8), shown < total, shared.isInLevel], ([largest, isSample]) => [
      largest.map(([types, size]) => make(".clip", swatch(colours.get(types)), types, make("span.faint", ` ${count(size)}`))),
      isSample && make("p.note", "Crowds are thinned out."),
      largest.length === 0 && (shared.isInLevel ? "The scene has no objects." : "No entity has a LocalToWorld."),
    ]);
  }

  async function refresh() {
    const answer = shared.isInLevel && !currentScene() ? { layers: [] } : await call("map", { scene: shared.isInLevel ? currentScene() : null });
    if (drag?.dot) return;
    layers = answer.layers;
    for (const { types } of layers) if (!colours.has(types)) colours.set(types, seriesColour(colours.size));
    if (!isPlaneChosen && layers.length > 0) {
      const spread = (axis) => Math.max(...layers.flatMap((layer) => layer.positions.filter((_, at) => at % 3 === axis)).map(Math.abs));
      // A flat game lies in x and y.
      planes.selectedIndex = spread(2) * 10 < spread(1) ? 1 : 0;
      isPlaneChosen = true;
    }
    if (camera.follows) fit();
    shared.mapCentre = inPlane([0, 0, 0], [camera.x, camera.y]);
    drawLegend(answer.total);
    draw();
  }
  const controls = make(".controls.line", planes, make("button", { onclick: follow }, "Fit"));
  return { element: make(".map", canvas, controls, legend), refresh, interval: 100 };
}
