// The whole cloud, in tabs. Each is a function of the visit and the rest of the address.

import { capacityTab } from "./cloud_capacity.js";
import { cloudMapTab } from "./cloud_map.js";
import { serversTab } from "./cloud_servers.js";
import { WORK_TABS } from "./cloud_work.js";
import { h } from "./dom.js";
import { showWorstFailures } from "./outages.js";
import { button, empty, pageHeading } from "./parts.js";
import { capitalised } from "./words.js";

const TABS = new Map([
  ["map", cloudMapTab],
  ["servers", serversTab],
  ["capacity", capacityTab],
  ...WORK_TABS,
]);

export function cloudPage(visit, wanted, rest) {
  if (!visit.caller.is_admin) {
    const back = h("a.button", { href: "#/stacks" }, "Your stacks");
    return empty("Only for admins", "The cloud's hosts hold the servers of every project.", back);
  }
  const name = TABS.has(wanted) ? wanted : "map";
  const link = (one) =>
    h(
      "a",
      { href: `#/cloud/${one}`, "aria-current": one === name && "page", "data-id": `tab ${one}` },
      capitalised(one),
    );
  document.title = `${capitalised(name)} · Cloud · hotseat`;
  return [
    pageHeading({
      title: `Cloud ${visit.caller.cloud}`,
      actions: button("Worst failures", showWorstFailures),
    }),
    h("nav.tabs", { "aria-label": "Views of the cloud" }, [...TABS.keys()].map(link)),
    TABS.get(name)(visit, rest),
  ];
}
