// Edits a stack, shows its plan, and applies exactly that plan.

import { ApiError, get, post, stackPath } from "./api.js";
import { confirm } from "./dialog.js";
import { fill, h } from "./dom.js";
import { Draft, NO_SOURCE } from "./draft.js";
import { shelfFor } from "./draft_shelf.js";
import { live } from "./live.js";
import { cautions, offer } from "./offer.js";
import { parameterForm } from "./parameter_form.js";
import { awaited, button, callout, empty, failure, field, pageHeading } from "./parts.js";
import { planView } from "./plan.js";
import { sourcePane } from "./source_pane.js";
import { placeLoose } from "./uploads.js";
import { some } from "./words.js";

const TYPING_PAUSE_MILLISECONDS = 300;
const sourceOf = (id) => get(`${stackPath(id)}/source`);

/** With an `id`, it updates that stack. */
export function composerPage({ caller, signal }, id) {
  if (!caller.may_write) return empty("Not allowed", "A reader may not change anything.");
  // Nothing else here polls, so a server that falls silent would go unnoticed.
  live(signal, 5, () => get("/sign-in"));
  const page = h(".column");
  async function begin() {
    const source = id ? await sourceOf(id) : NO_SOURCE;
    const [blank, shelf] = [new Draft(source), await shelfFor(caller, source.stack)];
    const kept = await shelf.take(blank);
    const discard = async () => (shelf.discard(), fill(page, awaited(begin)));
    return composer(kept ?? blank, { isKept: Boolean(kept), shelf, discard, signal });
  }
  return fill(page, awaited(begin));
}

function composer(draft, { isKept, shelf, discard, signal }) {
  const [result, trouble] = [h(".column.result"), h(".column")];
  const [source, parameters] = [sourcePane(draft, change), parameterForm(draft, change)];
  const name = h("input", { required: true, spellcheck: "false", autocomplete: "off" });
  const fragile = callout("warn", "This draft would not outlive a reload");
  const outdated = h("p.note", "The draft has changed since this was checked.");
  const discarding = button("Discard draft", () => askToDiscard(discard), "wary");
  let [edits, timer, checked, isAdvice] = [0, null, Promise.resolve(), false];

  function draw() {
    if (name.value !== draft.name) name.value = draft.name;
    source.draw();
    parameters.draw();
  }

  async function keep() {
    discarding.hidden = false;
    fragile.hidden = await shelf.put(draft);
  }

  function change(edit) {
    edit();
    edits++;
    // A plan stands for what it was made from. Mistakes and fixes stay, to be worked through.
    if (!isAdvice) fill(result);
    outdated.hidden = false;
    draw();
    keep();
    clearTimeout(timer);
    timer = setTimeout(checkQuietly, TYPING_PAUSE_MILLISECONDS);
  }

  /** Finds out which files and parameters the draft needs, and gives the uploads their paths. */
  function check() {
    clearTimeout(timer);
    return (checked = checked.catch(() => {}).then(outline));
  }

  async function outline() {
    const [asked, request] = [edits, draft.request()];
    const found = await post("/drafts/outline", request);
    if (!form.isConnected || signal.aborted) return;
    if (asked !== edits) return outline();
    draft.takeOutline(found);
    const isUnsent = (path) => draft.files.has(path) && !Object.hasOwn(request.files, path);
    if (draft.paths.some(isUnsent) || placeLoose(draft)) return outline();
    fill(trouble);
    draw();
    if (!discarding.hidden) keep();
  }

  function checkQuietly() {
    if (!signal.aborted) check().catch((error) => fill(trouble, failure(error, checkQuietly)));
  }

  async function planned() {
    const asked = edits;
    if (draft.stack) draft.source = await sourceOf(draft.stack.id);
    await check();
    refuseDoubts(draft);
    const plan = await post("/drafts/plan", draft.request());
    if (asked !== edits) return null;
    [isAdvice, outdated.hidden] = [!plan.ticket, true];
    requestAnimationFrame(() => {
      result.querySelector("h2")?.focus();
      result.querySelector("h2")?.scrollIntoView();
    });
    return [
      offer(plan, { onapplied: shelf.discard, again: makePlan }),
      outdated,
      cautions(draft, plan),
      planView(plan, source.goTo),
    ];
  }

  function makePlan() {
    isAdvice = false;
    fill(result, awaited(planned, "Planning…")).scrollIntoView({ block: "nearest" });
  }

  name.oninput = () =>
    change(() => Object.assign(draft, { name: name.value, isNamedByHand: name.value !== "" }));
  const form = h(
    "form.card.composer",
    { onsubmit: (event) => (event.preventDefault(), makePlan()) },
    source.element,
    h(
      ".options.column",
      !draft.stack && field("Name", name),
      parameters.element,
      choices(draft, change),
      h("button.button.primary", "Plan"),
    ),
  );
  [fragile.hidden, discarding.hidden] = [true, !isKept];
  draw();
  checkQuietly();
  return [heading(draft, discarding), fragile, trouble, form, result];
}

function heading({ stack }, actions) {
  const href = stack ? `#${stackPath(stack.id)}` : "#/stacks";
  return pageHeading({
    above: h("a", { href }, stack?.name ?? "Stacks"),
    title: stack ? `Update ${stack.name}` : "New stack",
    text: "Nothing is touched until you have seen the plan, and applied it.",
    actions,
  });
}

function choices(draft, change) {
  const option = (value, label) =>
    h("option", { value, selected: value === draft.objective }, label);
  const objective = h(
    "select",
    { onchange: () => change(() => (draft.objective = objective.value)) },
    option("spread", "Spread: balance the load"),
    option("pack", "Pack: open the fewest hosts"),
  );
  const rollback = h("input", {
    type: "checkbox",
    checked: draft.rollback,
    onchange: () => change(() => (draft.rollback = rollback.checked)),
  });
  return [field("Placement", objective), h("label.row", rollback, "Roll back if it fails")];
}

function refuseDoubts({ loose }) {
  const names = loose.filter((file) => file.isAsked).map((file) => file.from);
  if (names.length)
    throw new ApiError(400, `Under Files, say which path is meant: ${some(names)}.`);
}

function askToDiscard(act) {
  const body = h("p", "What you have typed and uploaded here is lost. No stack changes.");
  confirm({ title: "Discard this draft?", body, label: "Discard", act });
}
