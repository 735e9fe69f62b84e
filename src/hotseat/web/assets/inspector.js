// The panel beside a map: its groups and rules, or whatever was chosen on it.

import { h } from "./dom.js";
import { idOf, load, nameOf, totals } from "./floor.js";
import { badge, callout, meter, statusBadge } from "./parts.js";
import { MARKS, choice, drawChips, drawHost } from "./racks.js";
import { amount, capitalised, count, number, resourceName, writtenAt } from "./words.js";

const MOST_LISTED = 100;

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
        h(".groups.scrolls", { "data-id": "groups" }, listed(groups, group)),
      ),
    rules.length > 0 &&
      h(
        "section",
        h("h3", "Rules"),
        listed(rules, (r) => drawRule(scene, r)),
      ),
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

function drawRule(scene, rule) {
  return entry(
    scene,
    "rule",
    ruleId(rule),
    h("span.row", h("span.name.grows", rule.address), h("span.note", writtenAt(rule))),
    h("span.asks", capitalised(rule.asks), rule.count > 1 && `, ${number(rule.count)} times`),
    rule.at_fault && badge("bad", scene.fault),
  );
}

/** Nothing, if the choice is no place or server, or is gone. */
export function drawChosen(scene, { kind, id }) {
  const { floor } = scene;
  const found = {
    zone: () => floor.zones.find((zone) => zone.name === id),
    rack: () => floor.racks.find((rack) => rack.id === id),
    host: () => floor.hosts.find((host) => host.name === id),
    server: () => floor.servers.find((server) => idOf(server) === id),
  }[kind]?.();
  if (!found) return null;
  const close = { type: "button", "aria-label": "Close", onclick: () => scene.choose(kind, id) };
  return [
    h(
      ".row.unwrapped",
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
    { zone, rack, host, server }[kind](scene, found),
  ];
}

function zone(scene, { name, racks }) {
  const hosts = racks.flatMap((one) => one.hosts);
  return [
    h("p.note", count(hosts.length, "host")),
    usage(totals(hosts)),
    scene.actions?.({ level: "zone", name }),
  ];
}

function rack(scene, found) {
  return [
    h("p.note", count(found.hosts.length, "host"), " ", within(found.hosts[0], "cluster", "zone")),
    usage(found),
    found.isRack && scene.actions?.({ level: "rack", name: found.name }),
    scene.floor.isLarge &&
      h(
        ".rack",
        found.hosts.map((one) => drawHost(scene, one)),
      ),
  ];
}

function host(scene, found) {
  return [
    h("p.note", count(found.server_count, "server"), " ", within(found, "rack", "cluster", "zone")),
    !found.enabled && callout("warn", "Disabled", h("p", "It takes no new server.")),
    found.obstacle && callout("bad", "Ruled out", h("p", capitalised(found.obstacle))),
    usage(found),
    scene.actions?.({ level: "host", name: found.name }),
    drawChips(scene, found.servers, 1000),
  ];
}

function server(scene, found) {
  const rules = scene.floor.rules.filter((rule) => rule.servers.includes(found.key));
  const needs = Object.entries(found.demand).filter(([, value]) => value);
  const facts = [
    ["Status", found.status && statusBadge(found.status)],
    ["Plan", !found.status && capitalised(MARKS[found.mark]?.[1] ?? "")],
    ["Host", found.host],
    ...needs.map(([resource, value]) => [resourceName(resource), amount(resource, value)]),
  ];
  return [
    h(
      "dl",
      facts.map(([name, value]) => value && [h("dt", name), h("dd", value)]),
    ),
    rules.length > 0 &&
      h(
        "section",
        h("h3", "Rules"),
        rules.map((rule) => drawRule(scene, rule)),
      ),
    found.host && found.mark === "keep" && scene.explain?.(found),
  ];
}

function within(place, ...levels) {
  const known = levels.filter((level) => place[level]).map((level) => `${level} ${place[level]}`);
  return known.length ? `in ${known.join(", ")}` : "";
}

function usage(place) {
  return h(
    ".usage",
    Object.entries(place.capacity).map(([resource, capacity]) =>
      h(
        "",
        h(
          ".row",
          h("span.grows", resourceName(resource)),
          h(
            "span.note",
            `${amount(resource, place.used[resource])} of ${amount(resource, capacity)}`,
          ),
        ),
        meter([Math.min(load(place, resource), 1), "used"]),
      ),
    ),
  );
}
