// Sorts a map's flat lists into zones, racks, hosts and groups. It draws nothing.

import { naturally } from "./words.js";

const HUES = 8;
const MOST_HOSTS_DRAWN = 96;
const MOST_SERVERS_DRAWN = 600;
const HOSTS_PER_SHELF = 24;

/** A rack may reach into several zones, so racks stand in `bays`: those with the same zones. */
export function floorOf({ hosts: listed, servers, rules }) {
  const byHost = Map.groupBy(servers, (server) => server.host);
  const hosts = listed.map((host) => ({ ...host, servers: byHost.get(host.name) ?? [] }));
  const domains = (level) =>
    [...Map.groupBy(hosts, (host) => host[level])]
      .filter(([name]) => name)
      .map(([name, inside]) => placeOf(name, inside));
  const racks = [
    ...domains("rack").map((rack) => ({ ...rack, isRack: true })),
    ...shelves(hosts.filter((host) => !host.rack)),
  ];
  const zonesOf = (rack) => distinct(rack.hosts, "zone").sort(naturally);
  const bays = Map.groupBy(racks, (rack) => JSON.stringify(zonesOf(rack))).values();
  const byGroup = Map.groupBy(
    servers.filter((server) => server.group),
    (server) => server.group,
  );
  const names = [...byGroup.keys()].sort(naturally);
  const hues = new Map(names.map((name, index) => [name, `hue-${index % HUES}`]));
  return {
    hosts,
    servers,
    rules,
    racks,
    clusters: domains("cluster"),
    zones: domains("zone"),
    bays: [...bays].map((inside) => ({ zones: zonesOf(inside[0]), racks: inside })),
    groups: names.map((name) => ({ name, servers: byGroup.get(name) })),
    hueOf: (group) => hues.get(group) ?? "hue-none",
    resources: [...new Set(hosts.flatMap((host) => Object.keys(host.capacity)))],
    isLarge: hosts.length > MOST_HOSTS_DRAWN || servers.length > MOST_SERVERS_DRAWN,
  };
}

function placeOf(name, hosts, id = name) {
  return { name, id, hosts, servers: hosts.flatMap((host) => host.servers), ...totals(hosts) };
}

/** Hosts that are in no rack are drawn a few at a time, as if they were. */
function shelves(hosts) {
  return [...Map.groupBy(hosts, (host) => host.zone).values()].flatMap((all) =>
    Array.from({ length: Math.ceil(all.length / HOSTS_PER_SHELF) }, (_, index) => {
      const few = all.slice(index * HOSTS_PER_SHELF, (index + 1) * HOSTS_PER_SHELF);
      const from = `From ${few[0].name}`;
      return placeOf(few.length < all.length ? from : "No rack", few, from);
    }),
  );
}

/** The place or server that a choice means. Nothing, if it is of another kind or is gone. */
export function thingOf(floor, { kind, id }) {
  if (kind === "server") return floor.servers.find((server) => idOf(server) === id);
  if (kind === "host") return floor.hosts.find((host) => host.name === id);
  const places = { rack: floor.racks, cluster: floor.clusters, zone: floor.zones };
  return Object.hasOwn(places, kind) ? places[kind].find((place) => place.id === id) : undefined;
}

/** The rack that is chosen, or that holds what is. */
export function rackOf(floor, chosen) {
  const thing = thingOf(floor, chosen);
  if (chosen.kind === "rack") return thing;
  const name = chosen.kind === "host" ? chosen.id : thing?.host;
  return floor.racks.find((rack) => rack.hosts.some((host) => host.name === name));
}

export const distinct = (all, key) => [...new Set(all.map((one) => one[key]).filter(Boolean))];

export function totals(hosts) {
  const sums = { capacity: {}, used: {}, free: {} };
  for (const host of hosts) {
    for (const [kind, sum] of Object.entries(sums)) {
      for (const [name, value] of Object.entries(host[kind])) sum[name] = (sum[name] ?? 0) + value;
    }
  }
  return sums;
}

/** How full a host, a rack or the cloud is, from 0 to 1 or beyond. */
export function load({ used, capacity }, resource) {
  return capacity[resource] ? used[resource] / capacity[resource] : 0;
}

/** The resource in which it is fullest. */
export function scarcest(place) {
  return Object.keys(place.capacity).sort((a, b) => load(place, b) - load(place, a))[0];
}

/** Whether a server counts in the load that its host reports. */
export function stays(server) {
  return Boolean(server.status) || !["leave", "delete", "spare", "unplaced"].includes(server.mark);
}

export function demandOf(servers, resource) {
  return servers.filter(stays).reduce((sum, server) => sum + (server.demand[resource] ?? 0), 0);
}

/** A server that changes may be drawn twice: where it leaves, and where it arrives. */
export const idOf = ({ key, host, mark }) => (mark === "keep" ? key : `${key} ${host}`);
export const nameOf = (server) => server.address ?? server.key;
