// A plan for the cloud, with the button that carries out exactly that plan.

import { actionButton } from "./dialog.js";
import { fill, h } from "./dom.js";
import { begin } from "./operation_feed.js";
import { awaited, button } from "./parts.js";

export const queryOf = (places, choices = {}) =>
  new URLSearchParams([...places.map((place) => ["place", place]), ...Object.entries(choices)]);

/**
 * `ask()` plans. `draw(plan)` gives the body, and `labelOf(plan)` the button's text if there is
 * anything to do. `begun(id)` gives what is shown afterwards. `offer` puts the button elsewhere.
 */
export function proposal({ ask, draw, labelOf, begun, offer }) {
  const [element, offered] = [h(".column", { tabindex: -1 }), h(".row")];
  offer ??= (...buttons) => fill(offered, buttons);

  function plan() {
    offer();
    fill(element, awaited(show, "Planning…"));
  }

  async function show() {
    const [found, trouble] = [await ask(), h(".column")];
    async function start() {
      try {
        await begin(found.ticket);
        offer();
        fill(element, begun(found.id)).focus({ preventScroll: true });
      } catch (error) {
        if (error.status === 409) offerToPlanAgain();
        throw error;
      }
    }
    const label = labelOf(found);
    if (label) offer(actionButton(label, "primary", trouble, start));
    return [trouble, draw(found, offered)];
  }

  function offerToPlanAgain() {
    const again = button("Plan again", plan, "primary");
    offer(again);
    again.focus();
  }

  plan();
  return element;
}
