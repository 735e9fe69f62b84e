// A map with its tools and its panel. It keeps what was chosen when the picture is renewed.

import { fill, h, marked } from "./dom.js";
import { finder } from "./finder.js";
import { demandOf, floorOf, rackOf, thingOf } from "./floor.js";
import { casualties } from "./health.js";
import { drawChosen, drawKey, ruleId } from "./inspector.js";
import { empty } from "./parts.js";
import { MARKS, drawChips, drawZones, shownOf } from "./racks.js";
import { toolbar } from "./toolbar.js";
import { count, resourceName } from "./words.js";

const MOST_LOOSE_CHIPS = 200;
const SQUARES = { full: "nearly full", disabled: "disabled", failed: "failed" };

/**
 * `actions(place)` and `explain(server)` add to the panel. `fault` is the word for a rule that is
 * at fault. In a map of the `wholeCloud`, groups are stacks. `onChoice` hears of each choice.
 * Unless it `hasNotice`, the page around it names what has failed.
 */
export function mapView({
  title,
  fault = "Broken",
  wholeCloud,
  actions,
  explain,
  onChoice,
  hasNotice = true,
}) {
  const [loads, plot, panel] = [
    h(""),
    h(".plot"),
    h("aside.panel.scrolls", { "aria-label": `${title}: details` }),
  ];
  const find = finder(draw);
  const element = h(
    "section.card.map",
    { onkeydown: (event) => event.key === "Escape" && stepBack(event) },
    h("header", h("h2.grows", title), h(".row", find.form, loads)),
    find.element,
    h(".map-body", plot, panel),
  );
  // Without a resource, each place shows its scarcest. Only a large map has a rack that is open.
  let [floor, chosen, resource, openRack] = [null, {}, null, null];

  const isChosen = (kind, id) => chosen.kind === kind && chosen.id === id;
  const isThere = (choice) => Boolean(thingOf(floor, choice) ?? litBy(floor, choice));
  const drawnAs = ({ kind, id }) => marked(plot, `${kind} ${id}`) ?? marked(panel, `${kind} ${id}`);

  /** Choosing the same again, or nothing, lets go. */
  function choose(kind, id) {
    const before = chosen;
    chosen = isChosen(kind, id) ? {} : { kind, id };
    if (before.kind === "rack" && !chosen.kind) openRack = null;
    if (floor.isLarge) openRack = rackOf(floor, chosen)?.id ?? openRack;
    draw();
    onChoice?.(chosen);
    drawnAs(chosen)?.scrollIntoView({ block: "nearest" });
    if (chosen.kind) (marked(panel, "chosen") ?? drawnAs(chosen))?.focus();
    else (drawnAs(before) ?? find.form[0]).focus();
  }

  /** Escape undoes one thing, and reaches a dialog around the map only when none is left. */
  function stepBack(event) {
    const [hasText, rack] = [!find.element.hidden, { kind: "rack", id: openRack }];
    if (hasText && find.form.contains(event.target)) find.clear();
    else if (chosen.kind) choose();
    else if (openRack) ((openRack = null), draw(), drawnAs(rack)?.focus());
    else if (hasText) find.clear();
    else return;
    event.preventDefault();
  }

  function draw() {
    const hint = actions
      ? "Choose a host, rack or zone to see what losing it would do, or to empty it."
      : "Choose a group or a rule to see its servers, or a host to see its load.";
    const found = find.search(floor);
    const scene = {
      floor,
      resource,
      openRack,
      isChosen,
      choose,
      actions,
      explain,
      fault,
      hint,
      lit: litBy(floor, chosen) ?? found,
      cellsShowGroups: !wholeCloud,
    };
    const option = (name) =>
      h(
        "button",
        {
          type: "button",
          "aria-pressed": name === resource,
          onclick: () => ((resource = name), draw()),
        },
        name ? resourceName(name) : "Scarcest",
      );
    loads.hidden = !floor.hosts.length;
    fill(loads, toolbar("Load shown", h(".segmented", [null, ...floor.resources].map(option))));
    find.draw(scene);
    fill(
      plot,
      hasNotice && casualties(floor),
      floor.hosts.length ? drawFloor(scene) : drawHostless(scene),
    );
    fill(panel, drawChosen(scene, chosen) ?? drawKey(scene, wholeCloud ? "Stacks" : "Groups"));
  }

  function show(picture) {
    floor = floorOf(picture);
    if (!isThere(chosen)) chosen = {};
    draw();
    return element;
  }

  /** Chooses something, and says whether the map has it. */
  function goTo(kind, id) {
    if (isThere({ kind, id })) choose(kind, id);
    return isChosen(kind, id);
  }
  return { element, show, goTo };
}

function litBy(floor, { kind, id }) {
  const keys =
    kind === "rule"
      ? floor.rules.find((rule) => ruleId(rule) === id)?.servers
      : kind === "group" && floor.groups.find((g) => g.name === id)?.servers.map((s) => s.key);
  return keys ? new Set(keys) : null;
}

function drawFloor(scene) {
  const { servers, hosts } = scene.floor;
  const names = new Set(hosts.map((host) => host.name));
  const loose = servers.filter((server) => !names.has(server.host));
  const marks = new Set(servers.map((server) => server.mark));
  const hasOthers = hosts.some((host) => {
    const resource = shownOf(scene, host);
    return host.used[resource] > demandOf(host.servers, resource);
  });
  return [
    loose.length > 0 &&
      h(
        ".tray",
        h("strong", `No host for ${count(loose.length, "server")}`),
        toolbar("Servers without a host", drawChips(scene, loose, MOST_LOOSE_CHIPS)),
      ),
    toolbar("Zones, racks, hosts and servers", drawZones(scene)),
    h(
      "p.signs",
      Object.entries(MARKS).map(
        ([mark, [sign, meaning]]) => marks.has(mark) && h("span", h("b", sign), meaning),
      ),
      scene.floor.isLarge
        ? [
            h("span", "Each square is a host, filled as far as it is. Choose a rack to open it."),
            Object.entries(SQUARES).map(([kind, meaning]) =>
              h("span", h("span.cells", h("i", { class: kind })), meaning),
            ),
          ]
        : hasOthers && h("span", h("i.swatch.others"), "load of others"),
      h("span.for-keyboard", "The arrow keys move about the map."),
    ),
  ];
}

function drawHostless(scene) {
  if (!scene.floor.servers.length) return empty("No servers", "There is nothing to put on a map.");
  const shelves = scene.floor.groups.map(({ name, servers }) =>
    h(".shelf", h("strong.name", name), drawChips(scene, servers, MOST_LOOSE_CHIPS)),
  );
  return [
    toolbar("Servers", h(".column", shelves)),
    h("p.signs", "Hosts are shown only to the cloud's admins."),
  ];
}
