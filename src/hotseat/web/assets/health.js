// What is amiss with servers and hosts, so that nothing broken is drawn as if it were well.

import { h } from "./dom.js";
import { nameOf } from "./floor.js";
import { badge, callout, toneOf } from "./parts.js";
import { capitalised, count, number, some, spoken } from "./words.js";

const CLOUD_TONES = new Map([
  ["ERROR", "bad"],
  ...["BUILD", "REBUILD", "MIGRATING", "RESIZE", "REBOOT", "HARD_REBOOT"].map((s) => [s, "busy"]),
]);

/** `[tone, words]`, or nothing for a server that is well or only planned. */
export function ailmentOf({ is_dead: isDead, status, cloud_status: inCloud }) {
  if (isDead) return ["bad", inCloud === "DELETED" ? "gone" : "dead"];
  if (status && toneOf(status) !== "good") return [toneOf(status), spoken(status)];
  if (inCloud && inCloud !== "ACTIVE") return [CLOUD_TONES.get(inCloud) ?? "warn", spoken(inCloud)];
}

export function healthBadge(server) {
  const [tone, words] =
    ailmentOf(server) ?? (server.cloud_status ? ["good", "active"] : ["plain", "not seen"]);
  return badge(tone, capitalised(words));
}

/** `failed`, `disabled`, or nothing for a host that takes servers. */
export function outageOf(host) {
  return host.failed ? "failed" : host.enabled ? undefined : "disabled";
}

/** Such as `1 failed, 2 disabled`. */
export function outagesAmong(hosts) {
  const found = Map.groupBy(hosts.filter(outageOf), outageOf);
  return [...found].map(([outage, all]) => `${number(all.length)} ${outage}`).join(", ");
}

/** A badge that counts them, if there are any. */
export function deadAmong(servers) {
  const dead = servers.filter((server) => server.is_dead).length;
  return dead > 0 && badge("bad", `${number(dead)} dead`);
}

/** Those that are at this address of their stack, or inside it. */
export const serversAt = (address, servers) =>
  servers.filter((server) => `${nameOf(server)}/`.startsWith(`${address}/`));

export function casualties({ hosts, servers }) {
  const failed = hosts.filter((host) => host.failed).map((host) => host.name);
  const dead = servers.filter((server) => server.is_dead).map(nameOf);
  const said = [
    failed.length > 0 && `${count(failed.length, "host")} ${failed[1] ? "have" : "has"} failed`,
    dead.length > 0 && `${count(dead.length, "server")} ${dead[1] ? "are" : "is"} dead`,
  ].filter(Boolean);
  const names = (label, all) => all.length > 0 && `${label}: ${some(all)}. `;
  const which = h("p", names("Failed", failed), names("Dead", dead));
  return said.length > 0 && callout(dead.length ? "bad" : "warn", said.join(", and "), which);
}
