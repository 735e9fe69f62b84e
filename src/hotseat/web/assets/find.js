// Finds places and servers by whatever a person may have at hand. It draws nothing.

import { idOf, nameOf } from "./floor.js";
import { ailmentOf, outageOf } from "./health.js";

const SHORTEST_ID = 6;
const WITH_PORT = /^(?:([\d.]+)|\[(.+)\]):\d+$/;

/** Each is `{ kind, id, name, thing, fact, isExact }`, with the `fact` that matched. */
export function matchesOn(floor, text) {
  const wanted = asked(text);
  const match = (kind, id, name, thing, fact) =>
    fact ? { kind, id, name, thing, fact, isExact: fact.toLowerCase() === wanted } : [];
  const place = (kind) => (one) =>
    match(kind, one.id, one.name, one, matching(wanted, { names: [one.name] }));
  const host = (one) => {
    const facts = { names: [one.name], words: [outageOf(one)] };
    return match("host", one.name, one.name, one, matching(wanted, facts));
  };
  const server = (one) =>
    match("server", idOf(one), nameOf(one), one, matching(wanted, factsOf(one)));
  return [
    ...floor.zones.flatMap(place("zone")),
    ...floor.clusters.flatMap(place("cluster")),
    ...floor.racks.filter((rack) => rack.isRack).flatMap(place("rack")),
    ...floor.hosts.flatMap(host),
    ...floor.servers.flatMap(server),
  ].sort((a, b) => b.isExact - a.isExact);
}

/** Those that match, or stand on a host that does. */
export function serversMatching(servers, text) {
  const wanted = asked(text);
  return servers.filter(
    (one) => matching(wanted, factsOf(one)) || matching(wanted, { names: [one.host] }),
  );
}

/** A balancer's member is copied with its port. */
const asked = (text) => text.trim().toLowerCase().replace(WITH_PORT, "$1$2");

function factsOf(server) {
  const { name, ips, id, project, flavor } = server;
  return {
    names: [nameOf(server), name],
    ips,
    id,
    words: [project, flavor, ailmentOf(server)?.[1]],
  };
}

/** Any part of a name counts. A few digits are in most ids and IPs, so there only the start does. */
function matching(wanted, { names, ips = [], id, words = [] }) {
  const starts = wanted.length >= SHORTEST_ID ? [...ips, id] : ips;
  return (
    [...names, ...ips, ...words].find((fact) => fact?.toLowerCase() === wanted) ??
    names.find((name) => name?.toLowerCase().includes(wanted)) ??
    starts.find((fact) => fact?.toLowerCase().startsWith(wanted))
  );
}
