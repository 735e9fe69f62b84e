// What a plan changes, and why.

import { h } from "./dom.js";
import { card, table } from "./parts.js";
import { MARKS } from "./racks.js";
import { asText, capitalised, lastPart, number } from "./words.js";

export const ACTIONS = ["create", "update", "replace", "delete"];
const EFFECTS = { replace: "replaces it", interrupt: "interrupts it", record: "only recorded" };
const MOST_LINES = 40;

export function actionLabel(action, text = capitalised(action)) {
  return h("span.action", { class: action }, h("b", { "aria-hidden": true }, MARKS[action][0]), text);
}

export function changesCard(changes) {
  const hasHosts = changes.some((change) => change.host);
  const cells = (change) => [
    actionLabel(change.action),
    [h("span.name", change.address), reasons(change)],
    h("span.type", { title: change.type }, lastPart(change.type)),
    ...(hasHosts ? [h("span.name", change.host)] : []),
  ];
  const headings = ["Action", "Resource", "Type", ...(hasHosts ? ["Host"] : [])];
  return card("Changes", h(".changes", table(headings, changes, cells)));
}

function reasons({ action, certain, differences, notes }) {
  const doubt = "May be replaced, depending on values that are not known yet";
  return [
    action === "replace" && !certain && h("p.note", doubt),
    differences.map(drawDifference),
    notes.map((note) => h("p.note", note)),
  ];
}

function drawDifference({ property, old, new: wanted, effect, follows }) {
  const remarks = [EFFECTS[effect], follows && `follows ${follows}`].filter(Boolean).join("; ");
  const [gone, come] = differingLines(linesOf(old), linesOf(wanted));
  return h(".difference",
    h("p.note", h("code", property), remarks && ` ${remarks}`),
    h("pre", drawLines("del", "− ", gone), drawLines("ins", "+ ", come)));
}

const linesOf = (value) => (value === null ? ["(not set)"] : asText(value).split("\n"));

/** Without the lines that both begin and end with. A hidden value looks the same, and stays. */
function differingLines(before, after) {
  if (before.join("\n") === after.join("\n")) return [before, after];
  const shorter = Math.min(before.length, after.length);
  let [head, tail] = [0, 0];
  while (head < shorter && before[head] === after[head]) head++;
  while (head + tail < shorter && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  return [before, after].map((lines) => lines.slice(head, lines.length - tail));
}

function drawLines(tag, sign, lines) {
  const more = lines.length - MOST_LINES;
  const shown = [...lines.slice(0, MOST_LINES), ...(more > 0 ? [`… ${number(more)} more lines`] : [])];
  return shown.map((line) => h(tag, sign, line));
}
