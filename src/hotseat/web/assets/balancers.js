// A stack's load balancers, with their members' health.

import { get } from "./api.js";
import { fill, h } from "./dom.js";
import { whenChanged } from "./live.js";
import { badge, because, callout, card, empty, table } from "./parts.js";
import { capitalised, count, spoken } from "./words.js";

const TONES = { ONLINE: "good", ERROR: "bad", DEGRADED: "warn", DRAINING: "warn" };

export function balancersTab({ path }) {
  const element = h(".column");
  const draw = whenChanged((balancers) =>
    fill(
      element,
      balancers.length
        ? balancers.map(balancerCard)
        : card(
            null,
            empty("No load balancers", "Those of this stack would show their members here."),
          ),
    ),
  );
  const renew = async () => draw((await get(path)).resources.filter(isWorthACard));
  return { element, renew, restless: true };
}

/** A listener has only its endpoints to show. */
const isWorthACard = (one) => one.members ?? one.trouble ?? one.unseen ?? one.endpoints?.length;

function balancerCard({ address, endpoints = [], members, trouble, unseen }) {
  const remedy = h(
    "p",
    "If it has stopped or gone, update the stack, even with the same template.",
  );
  return h(
    "section.card.balancer",
    h(
      "header",
      h(".grows", h("h2", address), members && h("p.note", tally(members))),
      endpoints.map((endpoint) => h("code", endpoint)),
    ),
    trouble && callout("bad", "It does not serve as it should", because(trouble), remedy),
    unseen && callout("warn", "Its health is not known", because(unseen)),
    members &&
      (members.length
        ? table(["Member", "Health", "Server"], members, cells)
        : empty("No members")),
  );
}

function tally(members) {
  const all = count(members.length, "member");
  const having = (health) => members.filter((member) => member.health === health).length;
  if (members.length && having("NO_MONITOR") === members.length) return `${all}, not monitored`;
  return `${having("ONLINE")} of ${all} online`;
}

function cells({ address, port, name, health }) {
  return [
    h("span.name", address.includes(":") ? `[${address}]:${port}` : `${address}:${port}`),
    badge(TONES[health] ?? "plain", capitalised(spoken(health))),
    h("span.note", name),
  ];
}
