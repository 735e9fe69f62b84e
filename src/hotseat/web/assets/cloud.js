// The whole cloud: its capacity, and every stack's servers.

import { get, stackPath } from "./api.js";
import { fill, h } from "./dom.js";
import { load, totals } from "./floor.js";
import { live, whenChanged } from "./live.js";
import { mapView } from "./map.js";
import { placeActions, showWorstFailures } from "./outages.js";
import { button, card, empty, figure, meter, pageHeading } from "./parts.js";
import { amount, count, number, percent, resourceName } from "./words.js";

export function cloudPage({ caller, signal }) {
  const figures = h(".figures");
  const map = mapView({
    title: "Racks",
    wholeCloud: true,
    actions: (place) => placeActions(place, following.wake),
    explain: ({ group }) =>
      group && h("a.button", { href: `#${stackPath(group)}` }, "Open its stack"),
  });
  const draw = whenChanged((picture, place) => {
    if (!picture.hosts.length) {
      fill(place, card(null, empty("No hosts", "The cloud does not show its hosts to this user.")));
      return;
    }
    fill(figures, capacity(picture));
    map.show(picture);
    if (!figures.parentNode) fill(place, figures, map.element);
  });
  const following = live(signal, 5, async (place) => draw((await get("/cloud/map")).map, place));
  const actions = button("Worst failures", showWorstFailures);
  return [pageHeading({ title: `Cloud ${caller.cloud}`, actions }), following.element];
}

function capacity({ hosts, servers }) {
  const whole = totals(hosts);
  const distinct = (all, key) => new Set(all.map((one) => one[key]).filter(Boolean)).size;
  const disabled = hosts.filter((host) => !host.enabled).length;
  return [
    figure(
      "Hosts",
      number(hosts.length),
      h(
        "span.note",
        `in ${count(distinct(hosts, "rack"), "rack")}`,
        disabled > 0 && `, ${number(disabled)} disabled`,
      ),
    ),
    figure(
      "Servers",
      number(servers.length),
      h("span.note", `of ${count(distinct(servers, "group"), "stack")}`),
    ),
    Object.entries(whole.capacity).map(([resource, all]) =>
      figure(
        resourceName(resource),
        percent(load(whole, resource)),
        meter([Math.min(load(whole, resource), 1), "used"]),
        h(
          "span.note",
          `${amount(resource, whole.free[resource])} free of ${amount(resource, all)}`,
        ),
      ),
    ),
  ];
}
