// A plan, a refusal, or the mistakes in a template.

import { ACTIONS, actionLabel, changesCard, differencesCard } from "./changes.js";
import { h } from "./dom.js";
import { stays } from "./floor.js";
import { mapView } from "./map.js";
import { badge, callout, card, meter, valueTable, withCode } from "./parts.js";
import { count, number, some, writtenAt } from "./words.js";

const VERDICTS = {
  placed: ["good", "Fits"],
  infeasible: ["bad", "Cannot be placed"],
  undecided: ["warn", "Undecided"],
  invalid: ["bad", "Has mistakes"],
};

export const verdict = (plan) => badge(...VERDICTS[plan.status]);

/** `goTo(diagnostic)` may give a function that shows its place in an editor. */
export function planView(plan, goTo) {
  if (plan.status === "invalid") return diagnostics(plan, goTo);
  if (plan.status !== "placed") {
    return [refusal(plan), planMap(plan, "Where it fails"), diagnostics(plan, goTo)];
  }
  const hasOutputs = Object.keys(plan.outputs).length > 0;
  return [
    summary(plan),
    planMap(plan, "Placement"),
    diagnostics(plan, goTo),
    plan.changes.length > 0 && changesCard(plan.changes),
    differencesCard("Parameters that change", plan.parameter_changes),
    differencesCard("Outputs that change", plan.output_changes),
    h(
      ".pair",
      plan.headroom.length > 0 && card("Headroom", plan.headroom.map(headroom)),
      hasOutputs && card("Outputs", valueTable(plan.outputs)),
    ),
  ];
}

function planMap({ map }, title) {
  return map.servers.length > 0 && mapView({ title, fault: "In conflict" }).show(map);
}

function summary({ changes, parameter_changes: parameters, output_changes: outputs, map, stack }) {
  if (!changes.length && parameters.length + outputs.length > 0)
    return callout("plain", "No resource changes", h("p", "Only parameters or outputs change."));
  if (!changes.length)
    return callout("good", "No changes", h("p", `${stack} is as its template says.`));
  const tally = Map.groupBy(changes, (change) => change.action);
  const servers = map.servers.filter(stays);
  const names = new Set(servers.map((server) => server.host));
  const hosts = map.hosts.filter((host) => names.has(host.name));
  const racks = new Set(hosts.map((host) => host.rack).filter(Boolean));
  return h(
    ".summary",
    ACTIONS.map(
      (action) =>
        tally.has(action) &&
        actionLabel(action, `${number(tally.get(action).length)} to ${action}`),
    ),
    hosts.length > 0 &&
      h(
        "span.note",
        `${count(servers.length, "server")} on ${count(hosts.length, "host")}`,
        racks.size > 0 && ` in ${count(racks.size, "rack")}`,
      ),
  );
}

function refusal({ status, reason, fixes, conflict }) {
  if (status === "undecided") {
    return callout("warn", reason, h("p", "Nothing was touched. More time may settle it."));
  }
  return callout(
    "bad",
    reason,
    h("p", conflict.length > 0 && `In conflict: ${some(conflict, 8)}. `, "Nothing was touched."),
    fixList("Any one of these makes it fit", fixes),
  );
}

export function fixList(title, fixes) {
  return (
    fixes.length > 0 &&
    h(
      ".fixes",
      h("h3", title),
      h(
        "ul",
        fixes.map((fix) => h("li", withCode(fix))),
      ),
    )
  );
}

function headroom({ address, size, max_size: most, reachable, exact, limited_by: limit }) {
  const whole = Math.max(most, 1);
  const room = `room for ${exact ? "" : "at least "}${number(reachable)} (max_size ${number(most)})`;
  return h(
    ".headroom",
    h(".row", h("span.name.grows", address), h("span", `${count(size, "member")}, ${room}`)),
    meter([size / whole, "used"], [(reachable - size) / whole, "room"]),
    limit && reachable < most && h("p.note", limit),
  );
}

function diagnostics({ errors, warnings, notices }, goTo) {
  const kinds = [
    ["bad", errors],
    ["warn", warnings],
    ["plain", notices],
  ];
  return kinds.map(([tone, all]) =>
    all.map((found) => {
      const onclick = goTo?.(found);
      const place = writtenAt(found);
      return callout(
        tone,
        found.message,
        found.hint && h("p", withCode(found.hint)),
        place &&
          h(
            ".source",
            onclick ? h("button.link", { type: "button", onclick }, place) : h("span.note", place),
            found.source && h("code", found.source.trim()),
          ),
      );
    }),
  );
}
