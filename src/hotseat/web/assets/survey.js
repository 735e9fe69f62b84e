// What an import would make of the stacks in the cloud's Heat.

import { get } from "./api.js";
import { actionButton, openDialog } from "./dialog.js";
import { fill, h } from "./dom.js";
import { badge, callout, card, empty, figure, statusBadge, table } from "./parts.js";
import { count, number, writtenAt } from "./words.js";

/** The worst first. A stack is `unknown` if the service gave no answer about it. */
const VERDICTS = {
  unknown: ["warn", "Not surveyed"],
  blocked: ["bad", "Cannot move"],
  ready: ["good", "Can move"],
  unchanged: ["plain", "Imported before"],
};
const FINDINGS = { errors: "bad", warnings: "warn", notices: "plain" };
const NO_FINDINGS = { errors: [], warnings: [], notices: [], unknown_types: [] };

export function surveyTab({ caller, signal }) {
  if (caller.cloud === "local") {
    const text = "A service on OpenStack shows here which of Heat's stacks could move to hotseat.";
    return card(null, empty("The embedded cloud has no Heat", text));
  }
  const [trouble, result] = [h(".column"), h(".column")];
  const headway = h("span.note", { role: "status" });

  async function survey() {
    fill(result);
    fill(headway);
    const [{ stacks }, found, paging] = [await get("/cloud/heat/stacks"), [], {}];
    if (!stacks.length) fill(result, card(null, empty("Heat has no stacks", "")));
    for (const stack of stacks) {
      if (signal.aborted) return;
      fill(headway, `Surveying ${number(found.length + 1)} of ${count(stacks.length, "stack")}…`);
      found.push(await get("/cloud/heat/survey", { id: stack.id }).catch(unanswered(stack)));
      fill(result, drawSurvey(found, paging));
    }
    fill(headway, `Heat has ${count(stacks.length, "stack")}.`);
  }

  return [
    h(
      ".card.orders",
      h(
        "p.lead",
        "The survey says which of Heat's stacks could move to hotseat, and what would differ. ",
        "It changes nothing. To move them, run ",
        h("code", "hotseat import"),
        ".",
      ),
      h(".row", actionButton("Survey", "primary", trouble, survey), headway),
    ),
    trouble,
    result,
  ];
}

function unanswered(stack) {
  return ({ message }) => ({ ...stack, ...NO_FINDINGS, verdict: "unknown", errors: [{ message }] });
}

function drawSurvey(found, paging) {
  const byVerdict = Map.groupBy(found, (stack) => stack.verdict);
  const verdicts = Object.keys(VERDICTS).filter((verdict) => byVerdict.has(verdict));
  const stacks = verdicts.flatMap((verdict) => byVerdict.get(verdict));
  const lacking = Map.groupBy(
    found.flatMap((stack) => stack.unknown_types),
    (type) => type,
  );
  const types = [...lacking].sort(([, some], [, others]) => others.length - some.length);
  const typeCells = ([type, uses]) => [h("span.name", type), count(uses.length, "stack")];
  return [
    h(
      ".figures",
      verdicts.map((one) => figure(VERDICTS[one][1], number(byVerdict.get(one).length))),
    ),
    card(null, h(".survey", table(["Stack", "Verdict", "Findings"], stacks, stackCells, paging))),
    types.length > 0 && card("Types that hotseat lacks", table(null, types, typeCells)),
  ];
}

function stackCells(stack) {
  const [first, ...others] = Object.keys(FINDINGS).flatMap((kind) => stack[kind]);
  const open = { type: "button", "data-id": stack.id, onclick: () => showFindings(stack) };
  return [
    [h("button.link.name", open, stack.name), h("p.note", stack.project)],
    badge(...VERDICTS[stack.verdict]),
    [first && first.message, others.length > 0 && h("p.note", `and ${number(others.length)} more`)],
  ];
}

function showFindings(stack) {
  const finding = (tone, { message, hint, ...where }) =>
    callout(tone, message, h("p", hint), h("p", writtenAt(where)));
  const findings = Object.entries(FINDINGS).flatMap(([kind, tone]) =>
    stack[kind].map((one) => finding(tone, one)),
  );
  openDialog(`${stack.project}/${stack.name}`, () => [
    h(
      ".row",
      badge(...VERDICTS[stack.verdict]),
      stack.heat_status && [
        h("span.note", count(stack.resource_count, "resource")),
        h(".row", h("span.note", "In Heat"), statusBadge(stack.heat_status)),
      ],
    ),
    findings.length ? findings : h("p", "The survey has found nothing that would differ."),
  ]);
}
