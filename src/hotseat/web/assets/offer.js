// What stands above a draft's plan: the button that applies it, and reasons to think twice.

import { post, stackPath } from "./api.js";
import { changesCard } from "./changes.js";
import { actionButton, confirm } from "./dialog.js";
import { fill, h } from "./dom.js";
import { because, button, callout } from "./parts.js";
import { verdict } from "./plan.js";
import { count, some } from "./words.js";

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
    const said = callout("warn", "This plan no longer holds", because(why), retry);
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

/** Where the user may have meant something else than was planned. */
export function cautions(draft, plan) {
  const unused = [
    ...draft.loose.map(({ from }) => from),
    ...draft.unusedPaths.map((path) => draft.shown(path)),
  ];
  const declared = draft.outline.parameters?.map(({ name }) => name) ?? [];
  const lost = declared.filter((name) => draft.forgotten.has(name));
  const said = [
    !draft.stack && plan.exists && `${plan.stack} exists, so this plan updates it`,
    draft.begunFrom !== draft.source.version &&
      "The stack's files have changed since this draft was begun, and this plan may undo that",
    plan.ticket && unused.length > 0 && `Not used by this plan: ${some(unused)}`,
    lost.length > 0 && `Not kept, and so not in this plan: ${some(lost)}`,
  ];
  return said.map((text) => text && callout("warn", text));
}
