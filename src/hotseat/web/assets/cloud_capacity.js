// How many more of each flavor fit in each zone, what is stranded, and what the cloud survives.

import { get } from "./api.js";
import { fill, h } from "./dom.js";
import { mapLink } from "./links.js";
import { live, whenChanged } from "./live.js";
import { because, blindSpots, callout, card, empty, table } from "./parts.js";
import { amounts, count, number, resourceName, some } from "./words.js";

const SECONDS = 15;
const SECONDS_TO_SEARCH = 5;

export function capacityTab({ signal }) {
  const paging = {};
  const draw = whenChanged(({ flavors, demands, stranded, survival, unseen }, place) =>
    fill(
      place,
      blindSpots(unseen),
      h(
        ".pair",
        survival.map((one) => survivalOf(one, !unseen.length)),
      ),
      roomCard(flavors, demands, paging),
      stranded.length > 0 && strandedCard(stranded),
    ),
  );
  const ask = () => get("/cloud/capacity", { time_limit: SECONDS_TO_SEARCH });
  return live(signal, SECONDS, async (place) => draw(await ask(), place)).element;
}

function roomCard(flavors, demands, paging) {
  const rooms = Object.entries(flavors);
  if (!rooms.length) return card(null, empty("No flavors", "So there is nothing to count."));
  const all = Object.keys(rooms[0][1].zones);
  const zones = all.length > 1 ? all : [];
  const fitting = (many) => h("span.fits", { class: !many && "none" }, number(many));
  const cells = ([name, room]) => [
    h("span.name", name),
    h("span.note", amounts(demands[name])),
    h("strong", fitting(room.fits)),
    ...zones.map((zone) => fitting(room.zones[zone])),
  ];
  return h(
    "section.card.room",
    h(
      "header",
      h("h2.grows", "How many more fit"),
      h("p.note", "Each as if no other flavor were booted. Quotas do not count."),
    ),
    table(["Flavor", "Takes", "In all", ...zones], rooms, cells, paging),
  );
}

function strandedCard(stranded) {
  const cells = ({ lack, free, hosts }) => [
    h("span.name", resourceName(lack)),
    amounts(free),
    some(hosts, 8),
  ];
  return card(
    "Stranded on hosts that take no flavor",
    table(["For lack of", "Free", "Hosts"], stranded, cells),
  );
}

function survivalOf({ level, status, worst, reason, add }, isSure) {
  if (status === "placed") {
    const who = isSure ? "Every server" : "Every known server";
    return callout(isSure ? "good" : "plain", `${who} finds room after the loss of any ${level}`);
  }
  const [tone, verb] = status === "infeasible" ? ["bad", "does"] : ["warn", "may"];
  const hosts = add?.map((more) => `${count(more.count, "host")} like ${more.like}`).join(", ");
  const where = level === "rack" ? "a new rack of the same zone" : "the same rack";
  return callout(
    tone,
    [`The cloud ${verb} not survive the loss of ${level} `, mapLink(level, worst)],
    because(reason),
    hosts && h("p", `It survives any ${level} with ${hosts}, in ${where}.`),
  );
}
