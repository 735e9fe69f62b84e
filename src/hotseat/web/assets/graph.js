// What needs what, for one level of a stack at a time.

import { get } from "./api.js";
import { fill, h, marked, svg } from "./dom.js";
import { layOut } from "./layers.js";
import { empty, glyph, toneOf } from "./parts.js";
import { parentOf } from "./resources.js";
import { lastPart, number } from "./words.js";

const BOX = { width: 190, height: 54 };
const STEP = { x: 240, y: 70 };
const MOST_DRAWN = 200;

export function graphTab({ path }) {
  const element = h("section.card");
  let [resources, scope] = [[], ""];

  function enter(address) {
    scope = address;
    draw();
    marked(element, `crumb ${address}`).focus();
  }

  function draw() {
    const children = Map.groupBy(resources, ({ address }) => parentOf(address));
    const all = children.get(scope) ?? [];
    const shown = new Map(all.slice(0, MOST_DRAWN).map((one) => [one.address, one]));
    const { slots, paths } = layOut(needsAmong(shown, resources));
    const box = (slot) => drawBox(slot, shown.get(slot.name), children.get(slot.name), enter);
    const width = Math.max(...slots.map((slot) => slot.column)) * STEP.x + BOX.width;
    const height = Math.max(...slots.map((slot) => slot.row)) * STEP.y + BOX.height;
    const note =
      all.length > shown.size
        ? `The first ${number(shown.size)} of ${number(all.length)}`
        : "Built from left to right";
    fill(
      element,
      h("header", h("h2.grows.crumbs", crumbs(scope, enter)), h("span.note", note)),
      all.length
        ? h(
            ".graph.scrolls",
            { "data-id": "graph", tabindex: 0 },
            h(
              ".canvas",
              { style: { width: `${width}px`, height: `${height}px` } },
              svg("svg", { width, height, "aria-hidden": true }, paths.map(drawEdge)),
              slots.filter((slot) => slot.name).map(box),
            ),
          )
        : empty("No resources"),
    );
  }

  async function renew() {
    ({ resources } = await get(path));
    draw();
  }
  return { element, renew };
}

/** A nested stack or a group needs whatever anything inside it needs. */
function needsAmong(shown, resources) {
  const needs = new Map([...shown.keys()].map((address) => [address, new Set()]));
  const holder = (address) =>
    !address || shown.has(address) ? address : holder(parentOf(address));
  for (const resource of resources) {
    const own = holder(resource.address);
    for (const other of own ? resource.needs.map(holder) : []) {
      if (other && other !== own) needs.get(own).add(other);
    }
  }
  return needs;
}

function crumbs(scope, enter) {
  const crumb = (address, label) =>
    h(
      "button.link",
      { type: "button", "data-id": `crumb ${address}`, onclick: () => enter(address) },
      label,
    );
  const names = scope ? scope.split("/") : [];
  return [
    crumb("", "Dependencies"),
    names.map((name, index) => [" / ", crumb(names.slice(0, index + 1).join("/"), name)]),
  ];
}

function drawBox({ column, row }, { address, type, status, needs }, inside, enter) {
  const style = {
    left: `${column * STEP.x}px`,
    top: `${row * STEP.y}px`,
    width: `${BOX.width}px`,
    height: `${BOX.height}px`,
  };
  const title = `${address}: ${status}${needs.length ? `. Needs ${needs.join(", ")}` : ""}`;
  const opens = inside && { type: "button", "data-id": address, onclick: () => enter(address) };
  return h(
    inside ? "button.node" : ".node",
    { style, title, ...opens },
    h(
      "span.row.unwrapped",
      glyph(toneOf(status)),
      h("span.name.grows", lastPart(address)),
      inside && h("span.note", `${number(inside.length)} ›`),
    ),
    h("span.type", lastPart(type)),
  );
}

function drawEdge(path) {
  const [gap, middle] = [STEP.x - BOX.width, (slot) => slot.row * STEP.y + BOX.height / 2];
  const curves = path.slice(1).map((slot, index) => {
    const [x, from, to] = [slot.column * STEP.x, middle(path[index]), middle(slot)];
    const end = slot.name ? "m-5 -4l5 4l-5 4" : `h${BOX.width}`;
    return `M${x - gap} ${from}C${x - gap / 2} ${from} ${x - gap / 2} ${to} ${x - 6} ${to}h6${end}`;
  });
  return svg("path", { d: curves.join("") });
}
