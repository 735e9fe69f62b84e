// A stack's load balancers, with their members' health.

import { get } from "./api.js";
import { fill, h } from "./dom.js";
import { whenChanged } from "./live.js";
import { badge, card, empty, table } from "./parts.js";
import { capitalised, count } from "./words.js";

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
  const renew = async () => draw((await get(path)).resources.filter((one) => one.endpoints));
  return { element, renew, restless: true };
}

function balancerCard({ address, endpoints, members }) {
  const online = members?.filter(({ health }) => health === "ONLINE").length;
  return h(
    "section.card",
    h(
      "header",
      h(
        ".grows",
        h("h2", address),
        members && h("p.note", `${online} of ${count(members.length, "member")} online`),
      ),
      endpoints.map((endpoint) => h("code", endpoint)),
    ),
    members &&
      (members.length
        ? table(["Member", "Health", "Server"], members, cells)
        : empty("No members")),
  );
}

function cells({ address, port, name, health }) {
  return [
    h("span.name", address.includes(":") ? `[${address}]:${port}` : `${address}:${port}`),
    badge(TONES[health] ?? "plain", capitalised(health.toLowerCase().replaceAll("_", " "))),
    h("span.note", name),
  ];
}
