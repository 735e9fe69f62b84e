// Every server of the cloud, whoever made it, by project.

import { get, stackPath } from "./api.js";
import { CLOUD_SECONDS } from "./cloud_map.js";
import { fill, h } from "./dom.js";
import { serversMatching } from "./find.js";
import { demandOf } from "./floor.js";
import { casualties, deadAmong, healthBadge } from "./health.js";
import { mapLink } from "./links.js";
import { live, whenChanged } from "./live.js";
import { blindSpots, card, empty, table } from "./parts.js";
import { amounts, count, naturally, number } from "./words.js";

const MOST_UNFOLDED = 200;
const HEADINGS = ["Server", "Status", "Stack", "Flavor", "Host", "IPs"];

export function serversTab({ signal }) {
  const [notes, tally, list] = [
    h(".column"),
    h("h2.grows", { "aria-live": "polite" }),
    h(".column"),
  ];
  const filter = h("input", {
    type: "search",
    placeholder: "Find by name, id or IP…",
    "aria-label": "Find a server",
    oninput: () => (unfolded.clear(), draw()),
  });
  const [unfolded, pagings] = [new Map(), new Map()];
  let servers = [];

  function draw() {
    const shown = serversMatching(servers, filter.value);
    const projects = Map.groupBy(shown, (server) => server.project || "No project");
    const projectCard = (name) => {
      const isOpen = unfolded.get(name) ?? (shown.length <= MOST_UNFOLDED || projects.size === 1);
      if (!pagings.has(name)) pagings.set(name, {});
      return h(
        "section.card.project",
        projectHeader(
          name,
          projects.get(name),
          isOpen,
          () => (unfolded.set(name, !isOpen), draw()),
        ),
        isOpen && table(HEADINGS, projects.get(name), cells, pagings.get(name)),
      );
    };
    const part = shown.length < servers.length ? `${number(shown.length)} of ` : "";
    fill(tally, `${part}${count(servers.length, "server")}, in ${count(projects.size, "project")}`);
    fill(
      list,
      [...projects.keys()].sort(naturally).map(projectCard),
      !shown.length && card(null, empty(servers.length ? "Nothing matches" : "No servers")),
    );
  }

  const show = whenChanged(({ map, unseen }, place) => {
    ({ servers } = map);
    fill(notes, casualties(map), blindSpots(unseen));
    draw();
    if (!list.parentNode) fill(place, notes, h(".row.over-list", tally, filter), list);
  });
  return live(signal, CLOUD_SECONDS, async (place) => show(await get("/cloud/map"), place)).element;
}

function projectHeader(name, servers, isOpen, onclick) {
  const resources = new Set(servers.flatMap((server) => Object.keys(server.demand)));
  const taken = Object.fromEntries([...resources].map((one) => [one, demandOf(servers, one)]));
  const fold = { type: "button", "aria-expanded": isOpen, "data-id": `project ${name}`, onclick };
  return h(
    "header",
    h("h3.grows", h("button.fold", fold, name)),
    deadAmong(servers),
    h("span.note", `${count(servers.length, "server")} · ${amounts(taken)}`),
  );
}

function cells(server) {
  const { key, name, group, stack_id: stack, flavor, host, ips = [] } = server;
  return [
    [mapLink("server", key), name !== key && h("p.note", name)],
    healthBadge(server),
    stack ? h("a", { href: `#${stackPath(stack)}` }, group) : group,
    flavor,
    host && mapLink("host", host),
    ips.map((ip) => h("code", ip)),
  ];
}
