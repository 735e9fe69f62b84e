// From an operation that has left something undone, back to a plan of the same.

import { askToEvacuate } from "./evacuation.js";
import { queryOf } from "./proposal.js";

export function planAgain({ kind, places, choices }) {
  if (kind === "evacuation") return askToEvacuate(places);
  const address = `#/cloud/${kind}/${queryOf(places, { ...choices, plan: true })}`;
  if (location.hash === address) dispatchEvent(new Event("hashchange"));
  else location.hash = address;
}
