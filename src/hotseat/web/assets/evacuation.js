// Emptying a host, a rack or a zone.

import { get, post } from "./api.js";
import { actionButton, openDialog } from "./dialog.js";
import { fill, h } from "./dom.js";
import { awaited, callout, card, table } from "./parts.js";
import { count } from "./words.js";

const name = (text) => h("span.name", text);

export function blindSpots(unseen) {
  const spots = unseen.map((spot) => h("p", `${spot}.`));
  return unseen.length > 0 && callout("warn", "Not everything there is known", spots);
}

export function askToEvacuate(place, title, afterMoves) {
  openDialog(`Evacuate ${title}`, ({ offer }) =>
    awaited(async () => {
      const { status, moves, stuck, reason, unseen } = await get("/cloud/evacuation", { place });
      if (!moves.length && status === "placed") return callout("good", "It holds no server");
      const outcome = h(".column");
      async function move() {
        const body = { places: [place], moves, partial: status !== "placed" };
        const { moved } = await post("/cloud/evacuation", body).finally(afterMoves);
        fill(outcome, h("", { role: "status" }, callout("good", `Made ${count(moved, "move")}`)));
        offer();
      }
      if (moves.length)
        offer(actionButton(`Make ${count(moves.length, "move")}`, "primary", outcome, move));
      const moveCells = (one) => [
        String(one.step),
        ...[one.server, one.from, one.to].map(name),
        one.why,
      ];
      const stuckCells = (one) => [name(one.server), name(one.host), one.reason];
      return [
        outcome,
        blindSpots(unseen),
        moves.length > 0 && h("p", "Its hosts are disabled first, and stay so."),
        stuck.length > 0 && [
          callout(
            "warn",
            `${count(stuck.length, "server")} cannot move`,
            reason && h("p", `${reason}.`),
          ),
          card(null, table(["Stays", "On", "Why"], stuck, stuckCells)),
        ],
        moves.length > 0 &&
          card("Moves", table(["Step", "Server", "From", "To", "Why"], moves, moveCells)),
      ];
    }, "Planning the moves…"),
  );
}
