// Draws zones, racks, hosts and servers.
//
// A `scene` has the `floor`, the `resource` whose load is shown, the keys of the servers that are
// `lit`, `isChosen(kind, id)` and `choose(kind, id)`.

import { h } from "./dom.js";
import { demandOf, idOf, load, nameOf } from "./floor.js";
import { glyph, meter, toneOf } from "./parts.js";
import { count, number, percent } from "./words.js";

const MOST_CHIPS = 12;
const MOST_CELLS = 120;
const NEARLY_FULL = 0.9;

/** For each mark, its sign and what it means. */
export const MARKS = {
  create: ["+", "created"],
  update: ["~", "updated"],
  replace: ["±", "replaced"],
  leave: ["→", "leaves this host"],
  delete: ["−", "deleted"],
  spare: ["◇", "only during the roll"],
  tried: ["?", "would fit here"],
  unplaced: ["✕", "has no host"],
};

export function drawZones(scene) {
  const { zones, isLarge } = scene.floor;
  return h(
    ".zones",
    { class: isLarge && "large" },
    zones.map(({ name, racks }) =>
      h(
        ".zone",
        { style: { "--racks": racks.length } },
        name && h("button.zone-name", choice(scene, "zone", name), h("span", "Zone "), name),
        h(
          ".racks",
          racks.map((rack) => (isLarge ? drawTile : drawRack)(scene, rack)),
        ),
      ),
    ),
  );
}

export function choice(scene, kind, id, more = {}) {
  const chosen = { "aria-pressed": scene.isChosen(kind, id), "data-id": `${kind} ${id}` };
  return { type: "button", ...chosen, onclick: () => scene.choose(kind, id), ...more };
}

function drawRack(scene, rack) {
  // What rules out every host alike is said once.
  const [{ obstacle }] = rack.hosts;
  const shared = rack.hosts.every((host) => host.obstacle === obstacle) && obstacle;
  return h(
    ".rack",
    { class: shared && "blocked" },
    h(
      "button.rack-name",
      choice(scene, "rack", rack.id),
      h("strong", rack.isRack && h("span", "Rack "), rack.name),
      h("span.share", percent(load(rack, scene.resource))),
    ),
    shared && h("p.note", `✕ ${shared}`),
    rack.hosts.map((host) => drawHost(scene, shared ? { ...host, obstacle: null } : host)),
  );
}

/** A rack from afar: one cell for each host, filled as far as the host is. */
function drawTile(scene, rack) {
  const isLit = (server) => scene.lit?.has(server.key) ?? true;
  const cell = (host) => {
    const own = scene.cellsShowGroups || scene.lit ? host.servers.filter(isLit) : [];
    // A cell has room for one colour, so a host with several groups gets none of theirs.
    const [group, another] = new Set(own.map((server) => server.group));
    const share = Math.min(load(host, scene.resource), 1);
    return h("i", {
      class: [
        own.length > 0 && "own",
        group && !another && scene.floor.hueOf(group),
        share >= NEARLY_FULL && "full",
        !host.enabled && "disabled",
      ],
      style: { "--load": `${share * 100}%` },
    });
  };
  const servers = rack.servers.filter(isLit).length;
  const blocked = rack.hosts.every((host) => host.obstacle);
  return h(
    "button.tile",
    choice(scene, "rack", rack.id, { class: blocked && "blocked" }),
    h(
      "span.rack-name",
      h("strong", rack.name),
      h("span.share", percent(load(rack, scene.resource))),
    ),
    h("span.cells", { "aria-hidden": true }, rack.hosts.slice(0, MOST_CELLS).map(cell)),
    h(
      "span.note",
      blocked && "✕ ",
      `${count(rack.hosts.length, "host")} · ${count(servers, "server")}`,
    ),
  );
}

export function drawHost(scene, host) {
  const share = load(host, scene.resource);
  return h(
    ".host",
    { class: [host.obstacle && "blocked", !host.enabled && "disabled"] },
    h(
      "button.host-name",
      choice(scene, "host", host.name, { title: host.name }),
      h("span.name", host.name),
      meter(...segments(scene, host)),
      h("span.share", { class: share >= NEARLY_FULL && "full" }, percent(share)),
    ),
    drawChips(scene, host.servers, MOST_CHIPS),
    !host.enabled && h("p.note", "Disabled"),
    host.obstacle && h("p.note", `✕ ${host.obstacle}`),
  );
}

/** The load of each group, and then that of everybody else. */
function segments({ floor, resource }, host) {
  const whole = Math.max(host.capacity[resource] ?? 0, host.used[resource] ?? 0, 1);
  const groups = Map.groupBy(host.servers, (server) => floor.hueOf(server.group));
  const others = (host.used[resource] ?? 0) - demandOf(host.servers, resource);
  const own = [...groups].map(([hue, servers]) => [demandOf(servers, resource) / whole, hue]);
  return [...own, [others / whole, "others"]];
}

export function drawChips(scene, servers, most) {
  const more = servers.length - most;
  return h(
    ".chips",
    servers.slice(0, most).map((server) => drawChip(scene, server)),
    more > 0 && h("span.note", `and ${number(more)} more`),
  );
}

function drawChip(scene, server) {
  const [sign, meaning] = MARKS[server.mark] ?? [];
  const tone = server.status ? toneOf(server.status) : "good";
  const state = tone === "good" ? meaning : server.status.toLowerCase().replaceAll("_", " ");
  const label = nameOf(server) + (state ? `, ${state}` : "");
  const faded = scene.lit && !scene.lit.has(server.key) && "faded";
  const more = { class: [scene.floor.hueOf(server.group), server.mark, faded], title: label };
  return h(
    "button.chip",
    choice(scene, "server", idOf(server), { ...more, "aria-label": label }),
    tone === "good" ? sign && h("b", sign) : glyph(tone),
    h("span", nameOf(server)),
  );
}
