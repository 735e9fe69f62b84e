// What a plan changes, and why.

import { h } from "./dom.js";
import { card, table, withCode } from "./parts.js";
import { MARKS } from "./racks.js";
import { asText, capitalised, lastPart, number, some } from "./words.js";

export const ACTIONS = ["create", "update", "replace", "delete"];
const EFFECTS = {
  replace: "replaces it",
  interrupt: "interrupts it",
  record: "only recorded",
  add: "new",
  remove: "removed",
};
const MOST_LINES = 40;

export function actionLabel(action, text = capitalised(action)) {
  return h(
    "span.action",
    { class: action },
    h("b", { "aria-hidden": true }, MARKS[action][0]),
    text,
  );
}

export function changesCard(changes) {
  const hasHosts = changes.some((change) => change.host);
  const cells = (alike) => [
    actionLabel(alike[0].action),
    [alike.length > 1 ? folded(alike) : h("span.name", alike[0].address), reasons(alike[0])],
    h("span.type", { title: alike[0].type }, lastPart(alike[0].type)),
    ...(hasHosts ? [some([...new Set(alike.map(({ host }) => host).filter(Boolean))], 3)] : []),
  ];
  const headings = ["Action", "Resource", "Type", ...(hasHosts ? ["Host"] : [])];
  const rows = [...Map.groupBy(changes, likeness).values()];
  return card("Changes", h(".changes", table(headings, rows, cells)));
}

export function differencesCard(title, differences) {
  return differences.length > 0 && card(title, h(".differences", differences.map(drawDifference)));
}

const patternOf = (address) => address.replace(/(?<=\/)\d+(?=\/|$)/g, "*");

/** Changes that differ only in a member's number and host share a row. */
function likeness(change) {
  return JSON.stringify({ ...change, address: patternOf(change.address), host: null });
}

function folded(alike) {
  const lines = alike.map(({ address, host }) => (host ? `${address} on ${host}` : address));
  return h(
    "details.alike",
    h(
      "summary",
      h("span.name", patternOf(alike[0].address)),
      h("span.note", ` × ${number(alike.length)}`),
    ),
    h("p.note", lines.join("\n")),
  );
}

function reasons({ action, certain, differences, notes }) {
  const doubt = "May be replaced, depending on values that are not known yet";
  return [
    action === "replace" && !certain && h("p.note", doubt),
    differences.map(drawDifference),
    notes.map((note) => h("p.note", withCode(note))),
  ];
}

function drawDifference({ property, old, new: wanted, effect, follows }) {
  const remarks = [EFFECTS[effect], follows && `follows ${follows}`].filter(Boolean).join("; ");
  // The number 2 and the text "2" would look the same.
  const isRetyped = typeof old !== typeof wanted && asText(old) === asText(wanted);
  const sides = [old, wanted].map((one) => linesOf(isRetyped ? JSON.stringify(one) : one));
  const [gone, come] = toldApart(differingLines(...sides));
  return h(
    ".difference",
    h("p.note", h("code", property), remarks && ` ${remarks}`),
    h("pre", drawLines("del", "− ", gone), drawLines("ins", "+ ", come)),
  );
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

/** Lines that differ only in white space are quoted, so that it shows. */
function toldApart([gone, come]) {
  const bare = (line) => line.replace(/\s/g, "");
  const quotedBeside = (others) => {
    const [same, alike] = [new Set(others), new Set(others.map(bare))];
    const looksAlike = (line) => !bare(line) || (alike.has(bare(line)) && !same.has(line));
    return (line) => (looksAlike(line) ? JSON.stringify(line) : line);
  };
  return [gone.map(quotedBeside(come)), come.map(quotedBeside(gone))];
}

function drawLines(tag, sign, lines) {
  const more = lines.length - MOST_LINES;
  const shown = [
    ...lines.slice(0, MOST_LINES),
    ...(more > 0 ? [`… ${number(more)} more lines`] : []),
  ];
  return shown.map((line) => h(tag, sign, line));
}
