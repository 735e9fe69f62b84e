// Mending broken rules, and evening out load.

import { get } from "./api.js";
import { fill, h } from "./dom.js";
import { mapView } from "./map.js";
import { movesTable, pictureAfter, stuckServers } from "./moves.js";
import { blindSpots, callout, field } from "./parts.js";
import { proposal, queryOf } from "./proposal.js";
import { count } from "./words.js";

export function rebalanceTab(visit, rest) {
  const given = new URLSearchParams(rest);
  const tolerance = h("input", { type: "number", min: 0, max: 100, step: "any", required: true });
  const rulesOnly = h("input", { type: "checkbox", checked: given.get("rules_only") === "true" });
  const result = h(".column");
  tolerance.value = given.get("tolerance") ?? 20;

  function plan() {
    const query = queryOf([], { tolerance: tolerance.value, rules_only: rulesOnly.checked });
    async function ask() {
      const [found, { map }] = [await get("/cloud/rebalance", query), await get("/cloud/map")];
      return { ...found, map };
    }
    const labelOf = ({ moves }) => moves.length > 0 && `Make ${count(moves.length, "move")}`;
    const begun = () => h("p.note", "Its state is shown at the foot of every page.");
    fill(result, proposal({ ask, draw, labelOf, begun }));
  }

  function oninput() {
    tolerance.disabled = rulesOnly.checked;
    fill(result);
  }

  oninput();
  if (given.has("plan")) plan();
  return [
    h(
      "form.card.orders",
      { oninput, onsubmit: (event) => (event.preventDefault(), plan()) },
      h(
        "p.lead",
        "A rebalance mends broken rules and overfilled hosts. It then evens out soft rules, and ",
        "relieves each host that is fuller than another by more than the tolerance.",
      ),
      h(
        ".row.bottom",
        field("Tolerance", tolerance, "in percent"),
        h("label.row.option", rulesOnly, "Leave uneven load as it is"),
        h("button.button", "Plan"),
      ),
    ),
    result,
  ];
}

function draw(plan, offered) {
  const { moves, unseen, stuck, projects, map } = plan;
  const isClear = !unseen.length && !stuck.length;
  if (!moves.length && isClear) return callout("good", "No server needs to move");
  const title = moves.length ? count(moves.length, "move") : "No move was found";
  return [
    h(".row", h("h2.grows", title), offered),
    blindSpots(unseen),
    stuckServers(plan),
    movesTable(null, moves, projects),
    moves.length > 0 &&
      mapView({ title: "Afterwards", wholeCloud: true }).show(pictureAfter(map, { shown: moves })),
  ];
}
