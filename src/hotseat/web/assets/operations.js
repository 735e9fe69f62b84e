// The tray in which the cloud's operations stay in view, on every page.

import { fill, h } from "./dom.js";
import { live } from "./live.js";
import { operationRow } from "./operation.js";
import { onOperations, renewOperations } from "./operation_feed.js";
import { isAtWork } from "./operation_words.js";
import { planAgain } from "./replanning.js";

const IDLE_SECONDS = 4;
const BUSY_MILLISECONDS = 500;

export function operationsTray({ caller, signal }) {
  if (!caller.is_admin) return null;
  const [list, doubt] = [h("ul"), h("p.doubt")];
  const tray = h("section.operations.scrolls", { "aria-label": "Operations" }, doubt, list);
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
    tray.hidden = !rows.size && !doubted;
    clearTimeout(sooner);
    if (operations.some(isAtWork)) sooner = setTimeout(following.wake, BUSY_MILLISECONDS);
  }

  onOperations(signal, draw);
  return tray;
}
