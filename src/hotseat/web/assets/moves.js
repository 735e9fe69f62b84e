// Planned moves: as tables, and as a picture for the map.

import { stackPath } from "./api.js";
import { h } from "./dom.js";
import { because, callout, card, table, withCode } from "./parts.js";
import { count } from "./words.js";

const name = (text) => h("span.name", text);

/** `projects` are those of the servers that no stack has. */
function serverName(key, projects) {
  return [name(key), Object.hasOwn(projects, key) && h("span.note", ` ${projects[key]}`)];
}

export function movesTable(title, moves, projects) {
  const cells = (move) => [
    String(move.step),
    serverName(move.server, projects),
    name(move.from),
    name(move.to),
    move.why,
  ];
  const headings = ["Step", "Server", "From", "To", "Why"];
  return moves.length > 0 && card(title, table(headings, moves, cells));
}

export function stuckServers({ stuck, reason, projects, map }) {
  const cells = (one) => [serverName(one.server, projects), name(one.host), withCode(one.reason)];
  const why = reason && because(reason);
  return (
    stuck.length > 0 && [
      callout("warn", `${count(stuck.length, "server")} cannot move`, why),
      updatesFor(stuck, map.servers),
      card(null, table(["Stays", "On", "Why"], stuck, cells)),
    ]
  );
}

function updatesFor(stuck, servers) {
  const keys = new Set(stuck.map(({ server }) => server));
  const dead = servers.filter((one) => one.is_dead && one.stack_id && keys.has(one.key));
  const links = [...Map.groupBy(dead, (one) => one.stack_id)].map(([id, [{ group }]]) =>
    h("a.button", { href: `#${stackPath(id)}/update` }, `Update ${group}`),
  );
  const how = h("p", "Update its stack, even with the same template. The plan shows what is lost.");
  return (
    links.length > 0 && callout("plain", "A stack replaces its dead servers", how, h(".row", links))
  );
}

/** The cloud after the moves `made` and `shown`, with the latter marked and `closed` disabled. */
export function pictureAfter(picture, { made = [], shown, closed = [] }) {
  const hosts = new Map(picture.hosts.map((host) => [host.name, structuredClone(host)]));
  const servers = new Map(picture.servers.map((server) => [server.key, { ...server }]));
  const left = [];

  function shift(server, sign) {
    const host = hosts.get(server.host);
    if (!host) return;
    host.server_count += sign;
    for (const resource of Object.keys(host.used)) {
      host.used[resource] += sign * (server.demand[resource] ?? 0);
      host.free[resource] -= sign * (server.demand[resource] ?? 0);
    }
  }

  for (const [index, move] of [...made, ...shown].entries()) {
    const server = servers.get(move.server);
    if (!server) continue;
    if (index >= made.length) {
      left.push({ ...server, mark: "leave", status: null });
      Object.assign(server, { mark: "arrive", status: null });
    }
    shift(server, -1);
    server.host = move.to;
    shift(server, 1);
  }
  for (const host of closed) if (hosts.has(host)) hosts.get(host).enabled = false;
  return { ...picture, hosts: [...hosts.values()], servers: [...left, ...servers.values()] };
}
