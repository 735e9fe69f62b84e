// Sorts a map's flat lists into zones, racks, hosts and groups. It draws nothing.

import { naturally } from "./words.js";

const HUES = 8;
const MOST_HOSTS_DRAWN = 96;
const MOST_SERVERS_DRAWN = 600;
const HOSTS_PER_SHELF = 24;

export function floorOf({ hosts: listed, servers, rules }) {
  const byHost = Map.groupBy(servers, (server) => server.host);
  const hosts = listed.map((host) => ({ ...host, servers: byHost.get(host.name) ?? [] }));
  const zones = [...Map.groupBy(hosts, (host) => host.zone)].map(([name, inside]) => ({
    name,
    racks: [...Map.groupBy(inside, (host) => host.rack)].flatMap(([rack, all]) =>
      rack ? [rackOf(rack, all)] : shelves(all),
    ),
  }));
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
    zones,
    racks: zones.flatMap((zone) => zone.racks),
    groups: names.map((name) => ({ name, servers: byGroup.get(name) })),
    hueOf: (group) => hues.get(group) ?? "hue-none",
    resources: [...new Set(hosts.flatMap((host) => Object.keys(host.capacity)))],
    isLarge: hosts.length > MOST_HOSTS_DRAWN || servers.length > MOST_SERVERS_DRAWN,
  };
}

function rackOf(name, hosts, isRack = true) {
  const servers = hosts.flatMap((host) => host.servers);
  return { name, id: hosts[0].name, isRack, hosts, servers, ...totals(hosts) };
}

/** Hosts that are in no rack are drawn a few at a time, as if they were. */
function shelves(hosts) {
  return Array.from({ length: Math.ceil(hosts.length / HOSTS_PER_SHELF) }, (_, index) => {
    const few = hosts.slice(index * HOSTS_PER_SHELF, (index + 1) * HOSTS_PER_SHELF);
    return rackOf(few.length < hosts.length ? `From ${few[0].name}` : "No rack", few, false);
  });
}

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

/** Whether a server counts in the load that its host reports. */
export function stays(server) {
  return Boolean(server.status) || !["leave", "delete", "spare", "unplaced"].includes(server.mark);
}

export function demandOf(servers, resource) {
  return servers.filter(stays).reduce((sum, server) => sum + (server.demand[resource] ?? 0), 0);
}

/** A server may be drawn twice: where it leaves, and where it arrives. */
export const idOf = (server) => `${server.key} ${server.host}`;
export const nameOf = (server) => server.address ?? server.key;
