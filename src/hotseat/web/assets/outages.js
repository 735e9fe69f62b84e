// An admin's questions: what if a place fails, and why a server is where it is.

import { get } from "./api.js";
import { openDialog } from "./dialog.js";
import { h } from "./dom.js";
import { askToEvacuate, blindSpots } from "./evacuation.js";
import { awaited, button, callout, card, empty, table } from "./parts.js";
import { fixList } from "./plan.js";
import { capitalised, count, some } from "./words.js";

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
    button("Evacuate", () => askToEvacuate(place, title, afterMoves)),
  );
}

export function showWorstFailures() {
  const draw = (loss) => [
    h("h2", `The worst ${loss.level} to lose is ${loss.lose[0]}`),
    loss.undecided > 0 && h("p.note", `For ${count(loss.undecided, loss.level)}, time ran out.`),
    verdicts(loss),
  ];
  openDialog("Worst failures", () =>
    awaited(async () => {
      const { worst, unseen } = await get("/cloud/what-if");
      if (!worst.length && !unseen.length) return empty("No servers", "So no failure takes one.");
      return [blindSpots(unseen), worst.map((loss) => draw({ ...loss, unseen: [] }))];
    }, "Trying every host, rack and zone…"),
  );
}

function drawLoss(loss) {
  const servers = Object.entries(loss.servers);
  if (!servers.length) return blindSpots(loss.unseen) || callout("good", "No server would be lost");
  const fits = loss.status === "placed";
  const whose = (key) => (Object.hasOwn(loss.projects, key) ? `${key} (${loss.projects[key]})` : key);
  const cells = ([key, host]) =>
    [whose(key), host, ...(fits ? [loss.placements[key]] : [])].map(name);
  const headings = ["Server", "Host", ...(fits ? ["Could go to"] : [])];
  return [verdicts(loss), card(null, table(headings, servers, cells))];
}

function verdicts(loss) {
  const lost = count(Object.keys(loss.servers).length, "server");
  const harm = (group, what) =>
    callout(
      "warn",
      `${group.address} ${what}`,
      h("p", `${group.left} of ${group.size} would be left.`),
    );
  const harms = [
    ...loss.majorities_lost.map((group) => harm(group, "loses its majority")),
    ...loss.below_min_size.map((group) =>
      harm(group, `falls below its min_size of ${group.min_size}`),
    ),
  ];
  const doubt = loss.status === "infeasible" ? "cannot" : "may or may not";
  return [
    blindSpots(loss.unseen),
    loss.status === "placed"
      ? callout(
          loss.unseen.length ? "warn" : "good",
          `${lost} would be lost, and can be placed again within the rules`,
          !harms.length && h("p", "No group loses its majority or falls below its min_size."),
        )
      : callout(
          "bad",
          `${lost} would be lost, and ${doubt} be placed again`,
          h("p", `${loss.reason}.`),
          fixList("Any one of these would make room", loss.fixes),
        ),
    harms,
  ];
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
        const cells = ({ hosts, reason, rule }) => [
          name(some(hosts)),
          capitalised(reason),
          name(rule),
        ];
        return [
          callout("plain", `It is on ${host}`, h("p", `Why: ${why}.`)),
          others.length > 0 &&
            card("The other hosts", table(["Hosts", "Verdict", "Rule"], others, cells)),
        ];
      }),
    ),
  );
}
