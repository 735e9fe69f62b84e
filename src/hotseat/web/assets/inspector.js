// The panel beside a map: its groups and rules, or whatever was chosen on it.

import { h } from "./dom.js";
import { distinct, nameOf, stays, thingOf } from "./floor.js";
import { healthBadge, outagesAmong } from "./health.js";
import { badge, because, callout, statusBadge } from "./parts.js";
import { MARKS, choice, drawChips } from "./racks.js";
import { toolbar } from "./toolbar.js";
import { drawCells, drawUsage } from "./usage.js";
import { amounts, capitalised, count, number, some, writtenAt } from "./words.js";

const MOST_LISTED = 100;
const MOST_CHIPS = 1000;

export function drawKey(scene, groupsAre) {
  const { groups, rules, hueOf } = scene.floor;
  const group = ({ name, servers }) =>
    entry(
      scene,
      "group",
      name,
      h(
        "span.row",
        h("i.swatch", { class: hueOf(name) }),
        h("span.name.grows", name),
        h("span.note", count(new Set(servers.map(nameOf)).size, "server")),
      ),
    );
  return [
    groups.length > 0 &&
      h(
        "section",
        h("h3", groupsAre),
        toolbar(groupsAre, h(".groups.scrolls", { "data-id": "groups" }, listed(groups, group))),
      ),
    drawRules(scene, rules),
    scene.floor.hosts.length > 0 && h("p.note", scene.hint),
  ];
}

function listed(items, draw) {
  const more = items.length - MOST_LISTED;
  return [
    items.slice(0, MOST_LISTED).map(draw),
    more > 0 && h("p.note", `and ${number(more)} more`),
  ];
}

function entry(scene, kind, id, ...content) {
  return h("button.entry", choice(scene, kind, id), content);
}

export const ruleId = (rule) => `${rule.address} ${rule.asks} ${rule.at_fault}`;

function drawRules(scene, rules) {
  const entries = listed(rules, (rule) => drawRule(scene, rule));
  return rules.length > 0 && h("section", h("h3", "Rules"), toolbar("Rules", h("", entries)));
}

function drawRule(scene, rule) {
  return entry(
    scene,
    "rule",
    ruleId(rule),
    h("span.row", h("span.name.grows", rule.address), h("span.note", writtenAt(rule))),
    h("span.asks", rule.asks, rule.count > 1 && `, ${number(rule.count)} times`),
    rule.at_fault && badge("bad", scene.fault),
  );
}

/** Nothing, if the choice is no place or server, or is gone. */
export function drawChosen(scene, { kind, id }) {
  const found = thingOf(scene.floor, { kind, id });
  if (!found) return null;
  const close = { type: "button", "aria-label": "Close", onclick: () => scene.choose(kind, id) };
  return [
    h(
      ".row.unwrapped.chosen-title",
      h(
        ".grows",
        h("h3", capitalised(kind)),
        h(
          "h2",
          { tabindex: -1, "data-id": "chosen" },
          kind === "server" ? nameOf(found) : found.name,
        ),
      ),
      h("button.icon", close, "✕"),
    ),
    ({ host, server }[kind] ?? place)(scene, found, kind),
  ];
}

function place(scene, found, level) {
  const { name, hosts, isRack } = found;
  const around = level === "rack" ? within(hosts, "cluster", "zone") : "";
  const outages = outagesAmong(hosts);
  return [
    h("p.note", count(hosts.length, "host") + around, outages && `; ${outages}`),
    drawUsage(found),
    (isRack || level !== "rack") && scene.actions?.({ level, name }),
  ];
}

function host(scene, found) {
  const around = within([found], "rack", "cluster", "zone");
  const floating = found.servers.filter((one) => !found.cells.length || !one.cells);
  // A plan knows most servers of other stacks only as load.
  const servers = scene.cellsShowGroups
    ? `${count(found.servers.filter(stays).length, "server")} of this stack`
    : count(found.server_count, "server");
  return [
    h("p.note", servers + around),
    outage(found),
    found.obstacle && callout("bad", "Ruled out", because(found.obstacle)),
    drawUsage(found),
    scene.actions?.({ level: "host", name: found.name }),
    drawCells(scene, found),
    found.cells.length > 0 && floating.length > 0 && h("h3", "Bound to no cell"),
    toolbar("Servers", drawChips(scene, floating, MOST_CHIPS)),
  ];
}

function outage({ failed, enabled, disabled_reason: reason }) {
  if (failed) return callout("bad", "Failed", h("p", "It is down, and its servers are dead."));
  const why = reason && h("p", `Reason: ${reason}`);
  return !enabled && callout("warn", "Disabled", h("p", "It takes no new server."), why);
}

function server(scene, found) {
  const rules = scene.floor.rules.filter((rule) => rule.servers.includes(found.key));
  const toHost = { type: "button", onclick: () => scene.choose("host", found.host) };
  const facts = [
    ["Status", (found.cloud_status || found.is_dead) && healthBadge({ ...found, status: null })],
    ["Resource", found.status && statusBadge(found.status)],
    ["Plan", !found.status && capitalised(MARKS[found.mark]?.[1] ?? "")],
    ["Name", found.name !== nameOf(found) && found.name],
    ["Project", found.project],
    ["Host", found.host && h("button.name.to-host", toHost, found.host)],
    ["Cells", found.cells?.join(", ")],
    ["Flavor", found.flavor],
    ["Takes", amounts(found.demand)],
    ["IPs", found.ips?.join(", ")],
    ["ID", found.id && h("code", found.id)],
  ];
  return [
    h(
      "dl",
      facts.map(([name, value]) => value && [h("dt", name), h("dd", value)]),
    ),
    found.host && found.mark === "keep" && scene.explain?.(found),
    drawRules(scene, rules),
  ];
}

/** Such as ` in cluster c1, zones az1, az2`. */
function within(hosts, ...levels) {
  const known = levels.flatMap((level) => {
    const names = distinct(hosts, level);
    return names.length ? `${level}${names[1] ? "s" : ""} ${some(names)}` : [];
  });
  return known.length ? ` in ${known.join(", ")}` : "";
}
