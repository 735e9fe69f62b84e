// Emptying a host, a rack or a zone.

import { get } from "./api.js";
import { openDialog } from "./dialog.js";
import { h } from "./dom.js";
import { movesTable, stuckServers } from "./moves.js";
import { followedRow } from "./operation.js";
import { isAtWork, placeName } from "./operation_words.js";
import { blindSpots, callout } from "./parts.js";
import { proposal, queryOf } from "./proposal.js";
import { count, some } from "./words.js";

export function askToEvacuate(places, afterMoves = () => {}) {
  openDialog(`Evacuate ${some(places.map(placeName))}`, ({ close, offer }) => {
    const planAgain = () => (close(), askToEvacuate(places, afterMoves));
    const goesOn = h(
      "p.note",
      "It goes on if you close this, and stays in view at the foot of every page.",
    );
    function afterChange([state]) {
      goesOn.hidden = !isAtWork({ state });
      afterMoves();
    }
    return proposal({
      ask: () => planOf(places),
      draw,
      labelOf: ({ status, moves }) =>
        moves.length ? `Make ${count(moves.length, "move")}` : status === "placed" && "Disable",
      begun: (id) => [followedRow(id, planAgain, afterChange), goesOn],
      offer,
    });
  });
}

/** The map tells whose the servers are that cannot move. */
async function planOf(places) {
  const plan = await get("/cloud/evacuation", queryOf(places));
  return { ...plan, map: plan.stuck.length ? (await get("/cloud/map")).map : null };
}

function draw(plan) {
  const { status, moves, unseen, projects } = plan;
  if (!moves.length && status === "placed")
    return callout("good", "It holds no server", h("p", "Disable it, so that none arrives."));
  return [
    blindSpots(unseen),
    moves.length > 0 && h("p", "It is disabled first, and stays so."),
    stuckServers(plan),
    movesTable("Moves", moves, projects),
  ];
}
