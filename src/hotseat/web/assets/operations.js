// The tray in which the cloud's operations stay in view, on every page.

import { fill, h } from "./dom.js";
import { live } from "./live.js";
import { operationRow } from "./operation.js";
import { onOperations, renewOperations } from "./operation_feed.js";
import { isAtWork, tallyOf } from "./operation_words.js";
import { planAgain } from "./replanning.js";

const IDLE_SECONDS = 4;
const BUSY_MILLISECONDS = 500;
/** The tray is drawn anew for every page. */
let isOpen = true;

export function operationsTray({ caller, signal }) {
  if (!caller.is_admin) return null;
  const [list, doubt, tally] = [h("ul"), h("p.doubt"), h("summary")];
  const fold = h("details", { open: isOpen, ontoggle: () => (isOpen = fold.open) }, tally, list);
  const tray = h("section.operations.scrolls", { "aria-label": "Operations" }, doubt, fold);
  const [rows, following] = [new Map(), live(signal, IDLE_SECONDS, renewOperations)];
  let sooner;

  function draw(operations, doubted) {
    for (const [id, row] of rows) {
      if (operations.some((one) => one.id === id)) continue;
      if (row.element.contains(document.activeElement)) tray.closest("main").focus();
      row.element.parentNode.remove();
      rows.delete(id);
    }
    for (const operation of operations) {
      if (!rows.has(operation.id)) {
        rows.set(operation.id, operationRow(planAgain));
        list.prepend(h("li", rows.get(operation.id).element));
      }
      rows.get(operation.id).show(operation);
    }
    fill(doubt, doubted);
    tally.textContent = tallyOf(operations);
    fold.hidden = !rows.size;
    tray.hidden = !rows.size && !doubted;
    clearTimeout(sooner);
    if (operations.some(isAtWork)) sooner = setTimeout(following.wake, BUSY_MILLISECONDS);
  }

  onOperations(signal, draw);
  return tray;
}
