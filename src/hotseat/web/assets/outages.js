// An admin's questions: what if a place fails, and why a server is where it is.

import { get } from "./api.js";
import { openDialog } from "./dialog.js";
import { h } from "./dom.js";
import { askToEvacuate } from "./evacuation.js";
import { mapLink } from "./links.js";
import { awaited, because, blindSpots, button, callout, card, empty, table } from "./parts.js";
import { fixList } from "./plan.js";
import { count, some } from "./words.js";

const FIRST_LOST = 5;

const name = (text) => h("span.name", text);

export function placeActions({ level, name: named }, afterMoves) {
  const [place, title] = [`${level}:${named}`, `${level} ${named}`];
  const whatIf = () =>
    openDialog(`If ${title} fails`, () =>
      awaited(
        async () => drawLoss(await get("/cloud/what-if", { lose: place })),
        "Working it out…",
      ),
    );
  return h(
    ".row",
    button("What if it fails?", whatIf),
    button("Evacuate", () => askToEvacuate([place], afterMoves)),
  );
}

export function showWorstFailures() {
  const draw = ({ level, lose: [place], undecided, ...loss }) =>
    h(
      "section.column.loss",
      h("h2", `The worst ${level} to lose is `, mapLink(level, place)),
      undecided > 0 && h("p.note", `For ${count(undecided, level)}, time ran out.`),
      verdicts(loss),
      lostServers(loss, { shown: FIRST_LOST }),
    );
  openDialog("Worst failures", () =>
    awaited(async () => {
      const { worst, unseen } = await get("/cloud/what-if");
      if (!worst.length && !unseen.length) {
        return empty("Nothing to compare", "That takes servers, and more than one host.");
      }
      return [blindSpots(unseen), worst.map(draw)];
    }, "Trying every host, rack and zone…"),
  );
}

function drawLoss(loss) {
  if (!Object.keys(loss.servers).length) {
    return blindSpots(loss.unseen) || callout("good", "No server would be lost");
  }
  return [blindSpots(loss.unseen), verdicts(loss), lostServers(loss)];
}

function lostServers({ servers, projects, status, placements }, paging) {
  const fits = status === "placed";
  const cells = ([key, host]) => [
    [
      mapLink("server", key),
      Object.hasOwn(projects, key) && h("span.note", ` of ${projects[key]}`),
    ],
    ...[host, ...(fits ? [placements[key]] : [])].map((one) => mapLink("host", one)),
  ];
  const headings = ["Server", "Host", ...(fits ? ["Could go to"] : [])];
  return card(null, table(headings, Object.entries(servers), cells, paging));
}

function verdicts(loss) {
  const lost = `${count(Object.keys(loss.servers).length, "server")} would be lost`;
  const harm = ({ address, left, size }, what) =>
    h("li", name(address), ` ${what}, with ${left} of ${size} left.`);
  const harms = [
    ...loss.majorities_lost.map((group) => harm(group, "loses its majority")),
    ...loss.below_min_size.map((group) =>
      harm(group, `falls below its min_size of ${group.min_size}`),
    ),
  ];
  const toGroups = harms.length
    ? h("ul", harms)
    : h("p", "No group loses its majority or falls below its min_size.");
  if (loss.status === "placed") {
    const tone = harms.length || loss.unseen.length ? "warn" : "good";
    return callout(tone, `${lost}, and can be placed again within the rules`, toGroups);
  }
  return callout(
    "bad",
    `${lost}, and ${loss.status === "infeasible" ? "cannot" : "may or may not"} be placed again`,
    because(loss.reason),
    harms.length > 0 && toGroups,
    fixList("Any one of these would make room", loss.fixes),
  );
}

export function explanation(path, server) {
  return button("Why this host?", () =>
    openDialog(`Why ${server} is where it is`, () =>
      awaited(async () => {
        const {
          host,
          why,
          ruled_out: ruledOut,
          alternatives,
        } = await get(`${path}/explanation`, { server });
        const possible = alternatives.length
          ? [{ hosts: alternatives, reason: "could take it too" }]
          : [];
        const others = [...ruledOut, ...possible];
        const cells = ({ hosts, reason, rule }) => [name(some(hosts)), reason, name(rule)];
        return [
          callout("plain", `It is on ${host}`, because(why)),
          others.length > 0 &&
            card("The other hosts", table(["Hosts", "Verdict", "Rule"], others, cells)),
        ];
      }),
    ),
  );
}
