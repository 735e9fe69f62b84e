// Planned moves: as tables, and as a picture for the map.

import { h } from "./dom.js";
import { callout, card, table } from "./parts.js";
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

export function stuckServers({ stuck, reason, projects }) {
  const cells = (one) => [serverName(one.server, projects), name(one.host), one.reason];
  const why = reason && h("p", `Why: ${reason}.`);
  return (
    stuck.length > 0 && [
      callout("warn", `${count(stuck.length, "server")} cannot move`, why),
      card(null, table(["Stays", "On", "Why"], stuck, cells)),
    ]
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
