// The heading of a plan, with the button that applies it.

import { post, stackPath } from "./api.js";
import { changesCard } from "./changes.js";
import { actionButton, confirm } from "./dialog.js";
import { fill, h } from "./dom.js";
import { button, callout } from "./parts.js";
import { verdict } from "./plan.js";
import { capitalised, count } from "./words.js";

const CONFLICT = 409;

export function offer(plan, { onapplied, again }) {
  const trouble = h(".column");

  async function apply() {
    try {
      const { stack } = await post("/operations", { ticket: plan.ticket });
      onapplied();
      location.hash = stackPath(stack.id);
    } catch (error) {
      if (error.status !== CONFLICT) throw error;
      withdraw(error.message);
    }
  }

  function withdraw(why) {
    const retry = button("Plan again", again, "primary");
    const said = callout("warn", "This plan no longer holds", h("p", capitalised(why)), retry);
    fill(standing);
    fill(trouble, h("", { role: "alert" }, said));
    requestAnimationFrame(() => retry.focus()); // A dialog holds the focus until it has closed.
  }

  const isLoss = ({ action, certain }) => action === "replace" || action === "delete" || !certain;
  const ask = () =>
    confirm({
      title: `Delete or replace ${count(plan.destroys, "resource")}?`,
      body: changesCard(plan.changes.filter(isLoss)),
      label: "Apply",
      act: apply,
    });
  const standing = h(
    ".row.grows",
    verdict(plan),
    h("span.grows"),
    plan.ticket &&
      (plan.destroys
        ? button("Apply…", ask, "primary")
        : actionButton("Apply", "primary", trouble, apply)),
  );
  return [h(".row.offer", h("h2", { tabindex: -1 }, `Plan for ${plan.stack}`), standing), trouble];
}
