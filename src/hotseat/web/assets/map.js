// A map with its tools and its panel. It keeps what was chosen when the picture is renewed.

import { fill, h, marked } from "./dom.js";
import { demandOf, floorOf, idOf, nameOf } from "./floor.js";
import { drawChosen, drawKey, ruleId } from "./inspector.js";
import { empty } from "./parts.js";
import { MARKS, drawChips, drawZones } from "./racks.js";
import { count, resourceName } from "./words.js";

const MOST_LOOSE_CHIPS = 200;

/**
 * `actions(place)` and `explain(server)` add to the panel. `fault` is the word for a rule that is
 * at fault. In a map of the `wholeCloud`, groups are stacks.
 */
export function mapView({ title, fault = "Broken", wholeCloud = false, actions, explain }) {
  const [loads, plot, panel] = [
    h(".segmented", { role: "group", "aria-label": "Load shown" }),
    h(".plot"),
    h("aside.panel.scrolls", { "aria-label": "Details" }),
  ];
  const search = h("input", {
    type: "search",
    placeholder: "Find…",
    "aria-label": "Find a host or server",
    oninput: () => search.setCustomValidity(""),
  });
  const tools = h(".row", h("form", { role: "search", onsubmit: find }, search), loads);
  const element = h(
    "section.card.map",
    { onkeydown: (e) => e.key === "Escape" && choose() },
    h("header", h("h2.grows", title), tools),
    h(".map-body", plot, panel),
  );
  let [floor, chosen, resource] = [null, {}, null];

  const isChosen = (kind, id) => chosen.kind === kind && chosen.id === id;

  /** Choosing the same again, or nothing, lets go. */
  function choose(kind, id) {
    const before = chosen;
    chosen = isChosen(kind, id) ? {} : { kind, id };
    draw();
    const heading = marked(panel, "chosen");
    if (heading) heading.focus();
    else if (!chosen.kind) marked(element, `${before.kind} ${before.id}`)?.focus();
  }

  function find(event) {
    event.preventDefault();
    const found = lookUp(floor, search.value.trim());
    if (found && !isChosen(...found)) choose(...found);
    search.setCustomValidity(found ? "" : "No rack, host or server has this in its name.");
    search.reportValidity();
  }

  function draw() {
    const hint = actions
      ? "Choose a host, rack or zone to see what losing it would do, or to empty it."
      : "Choose a group or a rule to see its servers, or a host to see its load.";
    const scene = {
      floor,
      resource,
      isChosen,
      choose,
      actions,
      explain,
      fault,
      hint,
      lit: litBy(floor, chosen),
      cellsShowGroups: !wholeCloud,
    };
    const option = (name) =>
      h(
        "button",
        {
          type: "button",
          "data-id": name,
          "aria-pressed": name === resource,
          onclick: () => ((resource = name), draw()),
        },
        resourceName(name),
      );
    tools.hidden = !floor.hosts.length;
    fill(loads, floor.resources.map(option));
    fill(plot, floor.hosts.length ? drawFloor(scene) : drawHostless(scene));
    fill(panel, drawChosen(scene, chosen) ?? drawKey(scene, wholeCloud ? "Stacks" : "Groups"));
  }

  function show(picture) {
    floor = floorOf(picture);
    resource ??= floor.resources[0];
    draw();
    return element;
  }
  return { element, show };
}

function litBy(floor, { kind, id }) {
  const keys =
    kind === "rule"
      ? floor.rules.find((rule) => ruleId(rule) === id)?.servers
      : kind === "group" && floor.groups.find((g) => g.name === id)?.servers.map((s) => s.key);
  return keys ? new Set(keys) : null;
}

function lookUp(floor, text) {
  const named = [
    ...floor.racks.map((rack) => [rack.name, "rack", rack.id]),
    ...floor.hosts.map((host) => [host.name, "host", host.name]),
    ...floor.servers.map((server) => [nameOf(server), "server", idOf(server)]),
  ];
  const part = text.toLowerCase();
  const found =
    named.find(([name]) => name === text) ??
    named.find(([name]) => name.toLowerCase().includes(part));
  return found?.slice(1);
}

function drawFloor(scene) {
  const { servers, hosts } = scene.floor;
  const names = new Set(hosts.map((host) => host.name));
  const loose = servers.filter((server) => !names.has(server.host));
  const marks = new Set(servers.map((server) => server.mark));
  const hasOthers = hosts.some(
    (host) => host.used[scene.resource] > demandOf(host.servers, scene.resource),
  );
  return [
    loose.length > 0 &&
      h(
        ".tray",
        h("strong", `No host for ${count(loose.length, "server")}`),
        drawChips(scene, loose, MOST_LOOSE_CHIPS),
      ),
    drawZones(scene),
    h(
      "p.signs",
      Object.entries(MARKS).map(
        ([mark, [sign, meaning]]) => marks.has(mark) && h("span", h("b", sign), meaning),
      ),
      scene.floor.isLarge
        ? h("span", "Each cell is a host, filled as far as the host is. Choose a rack to open it.")
        : hasOthers && h("span", h("i.swatch.others"), "load of others"),
    ),
  ];
}

function drawHostless(scene) {
  if (!scene.floor.servers.length) return empty("No servers", "There is nothing to put on a map.");
  return [
    scene.floor.groups.map(({ name, servers }) =>
      h(".shelf", h("strong.name", name), drawChips(scene, servers, MOST_LOOSE_CHIPS)),
    ),
    h("p.signs", "Hosts are shown only to the cloud's admins."),
  ];
}
