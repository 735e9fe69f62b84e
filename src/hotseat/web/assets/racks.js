// Draws zones, racks, hosts and servers.
//
// A `scene` has the `floor`, the `resource` whose load is shown, the `openRack`, the keys of the
// servers that are `lit`, `isChosen(kind, id)` and `choose(kind, id)`.

import { h } from "./dom.js";
import { demandOf, idOf, load, nameOf, scarcest } from "./floor.js";
import { ailmentOf, outageOf, outagesAmong } from "./health.js";
import { glyph, meter } from "./parts.js";
import { capitalised, count, number, percent, resourceName } from "./words.js";

const MOST_CHIPS = 12;
const MOST_CELLS = 120;
export const NEARLY_FULL = 0.9;

/** For each mark, its sign and what it means. */
export const MARKS = {
  create: ["+", "created"],
  update: ["~", "updated"],
  replace: ["±", "replaced"],
  leave: ["→", "leaves this host"],
  arrive: ["←", "arrives here"],
  delete: ["−", "deleted"],
  spare: ["◇", "only during the roll"],
  tried: ["?", "would fit here"],
  unplaced: ["✕", "has no host"],
};

/** The resource in which the load of a place is shown. */
export const shownOf = (scene, place) => scene.resource ?? scarcest(place);

export function drawZones(scene) {
  const { bays, isLarge } = scene.floor;
  const zoneName = (name) =>
    h("button.zone-name", choice(scene, "zone", name), h("span", "Zone "), name);
  const draw = (rack) =>
    isLarge
      ? [drawTile(scene, rack), rack.id === scene.openRack && h(".drawer", drawHosts(scene, rack))]
      : drawRack(scene, rack);
  return h(
    ".zones",
    { class: isLarge && "large" },
    bays.map(({ zones, racks }) =>
      h(
        ".zone",
        { style: { "--racks": racks.length } },
        zones.length > 0 && h(".zone-names", zones.map(zoneName)),
        h(".racks", racks.map(draw)),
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
  const hosts = rack.hosts.map((host) => (shared ? { ...host, obstacle: null } : host));
  return h(
    ".rack",
    { class: shared && "blocked" },
    h(
      "button.rack-name",
      choice(scene, "rack", rack.id),
      h("strong", rack.isRack && h("span", "Rack "), rack.name),
      drawShare(scene, rack),
    ),
    shared && h("p.note", `✕ ${shared}`),
    drawHosts(scene, { hosts }),
  );
}

/** Where they are in several zones, each zone's have a caption. */
function drawHosts(scene, { hosts }) {
  const byZone = Map.groupBy(hosts, (host) => host.zone);
  return [...byZone].map(([zone, inside]) => [
    byZone.size > 1 && h("p.note.caption", zone ? `In zone ${zone}` : "In no zone"),
    inside.map((host) => drawHost(scene, host)),
  ]);
}

function drawShare(scene, place) {
  const resource = shownOf(scene, place);
  const share = load(place, resource);
  const which = !scene.resource && share > 0 && `${resourceName(resource)} `;
  return h("span.share", { class: share >= NEARLY_FULL && "full" }, which, percent(share));
}

/** A rack from afar: one cell for each host, filled as far as the host is. */
function drawTile(scene, rack) {
  const isLit = (server) => scene.lit?.has(server.key) ?? true;
  const cell = (host) => {
    const own = scene.cellsShowGroups || scene.lit ? host.servers.filter(isLit) : [];
    // A cell has room for one colour, so a host with several groups gets none of theirs.
    const [group, another] = new Set(own.map((server) => server.group));
    const share = Math.min(load(host, shownOf(scene, host)), 1);
    return h("i", {
      class: [
        own.length > 0 && "own",
        group && !another && scene.floor.hueOf(group),
        share >= NEARLY_FULL && "full",
        outageOf(host),
      ],
      style: { "--load": `${share * 100}%` },
    });
  };
  const servers = rack.servers.filter(isLit).length;
  const outages = outagesAmong(rack.hosts);
  const blocked = rack.hosts.every((host) => host.obstacle);
  return h(
    "button.tile",
    choice(scene, "rack", rack.id, {
      class: [blocked && "blocked", rack.id === scene.openRack && "open"],
    }),
    h("span.rack-name", h("strong", rack.name), drawShare(scene, rack)),
    h("span.cells", { "aria-hidden": true }, rack.hosts.slice(0, MOST_CELLS).map(cell)),
    h(
      "span.note",
      blocked && "✕ ",
      `${count(rack.hosts.length, "host")} · ${count(servers, "server")}`,
    ),
    outages && h("span.note.outages", outages),
  );
}

function drawHost(scene, host) {
  const outage = outageOf(host);
  return h(
    ".host",
    { class: [host.obstacle && "blocked", outage, scene.isChosen("zone", host.zone) && "chosen"] },
    h(
      "button.host-name",
      choice(scene, "host", host.name, { title: host.name }),
      h("span.name", host.name),
      meter(...segments(scene.floor, host, shownOf(scene, host))),
      drawShare(scene, host),
    ),
    drawChips(scene, host.servers, MOST_CHIPS),
    outage && h("p.note", capitalised(outage)),
    host.obstacle && host.obstacle !== outage && h("p.note", `✕ ${host.obstacle}`),
  );
}

/** The load of each group, and then that of everybody else. */
function segments(floor, host, resource) {
  const whole = Math.max(host.capacity[resource] ?? 0, host.used[resource] ?? 0, 1);
  const groups = Map.groupBy(host.servers, (server) => floor.hueOf(server.group));
  const others = (host.used[resource] ?? 0) - demandOf(host.servers, resource);
  const own = [...groups].map(([hue, servers]) => [demandOf(servers, resource) / whole, hue]);
  return [...own, [others / whole, "others"]];
}

/** Where there are too many, those that are left out are the least remarkable. */
export function drawChips(scene, servers, most) {
  const more = servers.length - most;
  const weight = (one) =>
    4 * scene.isChosen("server", idOf(one)) +
    2 * Boolean(scene.lit?.has(one.key)) +
    Boolean(ailmentOf(one) ?? MARKS[one.mark]);
  const kept =
    more > 0 && new Set(servers.toSorted((a, b) => weight(b) - weight(a)).slice(0, most));
  return h(
    ".chips",
    servers.map((server) => (!kept || kept.has(server)) && drawChip(scene, server)),
    more > 0 && h("span.note", `and ${number(more)} more`),
  );
}

function drawChip(scene, server) {
  const [sign, meaning] = MARKS[server.mark] ?? [];
  const [tone, ailment] = ailmentOf(server) ?? [];
  const label = [nameOf(server), ailment ?? meaning].filter(Boolean).join(", ");
  const faded = scene.lit && !scene.lit.has(server.key) && "faded";
  const kinds = [scene.floor.hueOf(server.group), server.mark, server.is_dead && "dead", faded];
  return h(
    "button.chip",
    choice(scene, "server", idOf(server), { class: kinds, title: label, "aria-label": label }),
    tone ? glyph(tone) : sign && h("b", sign),
    h("span", nameOf(server)),
  );
}
