// The cloud's map: its totals, and every host with its servers.

import { get, stackPath } from "./api.js";
import { fill, h } from "./dom.js";
import { distinct, load, totals } from "./floor.js";
import { deadAmong, outagesAmong } from "./health.js";
import { choiceIn, mapAddress } from "./links.js";
import { live, whenChanged } from "./live.js";
import { mapView } from "./map.js";
import { explanation, placeActions } from "./outages.js";
import { badge, blindSpots, callout, card, empty, figure } from "./parts.js";
import { loadMeter } from "./usage.js";
import { amount, count, number, percent, resourceName } from "./words.js";

export const CLOUD_SECONDS = 5;

export function cloudMapTab({ signal }, rest) {
  const [figures, notes] = [h(".figures"), h(".column")];
  const map = mapView({
    title: "Racks",
    wholeCloud: true,
    actions: (place) => placeActions(place, following.wake),
    explain: ({ key, stack_id: stack }) =>
      h(
        ".row",
        explanation("/cloud", key),
        stack && h("a.button", { href: `#${stackPath(stack)}` }, "Open its stack"),
      ),
    onChoice: (chosen) => history.replaceState(null, "", mapAddress(chosen)),
  });
  let linked = choiceIn(rest);
  const draw = whenChanged(({ map: picture, unseen }, place) => {
    if (!picture.hosts.length) {
      fill(place, card(null, empty("No hosts", "The cloud does not show its hosts to this user.")));
      return;
    }
    fill(figures, figuresOf(picture));
    fill(notes, blindSpots(unseen));
    map.show(picture);
    if (!figures.parentNode) fill(place, figures, notes, map.element);
    if (linked && !map.goTo(...linked)) {
      notes.append(callout("plain", `The cloud has no ${linked.join(" ")}`));
    }
    linked = null;
  });
  const following = live(signal, CLOUD_SECONDS, async (place) => {
    const reply = await get("/cloud/map");
    if (!signal.aborted) draw(reply, place);
  });
  return following.element;
}

function figuresOf({ hosts, servers }) {
  const whole = totals(hosts);
  const racks = distinct(hosts, "rack").length;
  const ofStacks = servers.filter((server) => server.group).length;
  const outages = outagesAmong(hosts);
  const note = (text) => h("span.note", text);
  return [
    figure(
      "Hosts",
      number(hosts.length),
      racks > 0 && note(`in ${count(racks, "rack")}`),
      outages && badge(hosts.some((host) => host.failed) ? "bad" : "plain", outages),
    ),
    figure(
      "Servers",
      number(servers.length),
      note(`${number(ofStacks)} in stacks`),
      deadAmong(servers),
    ),
    Object.entries(whole.capacity).map(([resource, all]) =>
      figure(
        resourceName(resource),
        percent(load(whole, resource)),
        loadMeter(load(whole, resource)),
        note(`${amount(resource, whole.free[resource])} free of ${amount(resource, all)}`),
      ),
    ),
  ];
}
