// Edits a stack, shows its plan, and applies exactly that plan.

import { ApiError, get, post, stackPath } from "./api.js";
import { confirm } from "./dialog.js";
import { fill, h } from "./dom.js";
import { Draft, NO_SOURCE } from "./draft.js";
import { shelfFor } from "./draft_shelf.js";
import { headingOf, sourceOf } from "./edited_stack.js";
import { live, whenChanged } from "./live.js";
import { cautions, offer } from "./offer.js";
import { parameterForm } from "./parameter_form.js";
import { awaited, button, callout, empty, failure, field, pageHeading } from "./parts.js";
import { planView } from "./plan.js";
import { sourcePane } from "./source_pane.js";
import { isSuspended, suspensionNotice } from "./suspension.js";
import { placeLoose } from "./uploads.js";
import { some } from "./words.js";

const TYPING_PAUSE_MILLISECONDS = 300;
const POLL_SECONDS = 2;

/** With an `id`, it updates that stack. */
export function composerPage({ caller, signal }, id) {
  if (!caller.may_write) return empty("Not allowed", "A reader may not change anything.");
  const page = h(".column");
  async function begin() {
    const source = id ? await sourceOf(id) : NO_SOURCE;
    if (source?.stack && !signal.aborted) {
      // Only its id still finds the draft once the stack is deleted.
      id = source.stack.id;
      history.replaceState(null, "", `#${stackPath(id)}/update`);
    }
    const [blank, shelf] = [new Draft(source ?? NO_SOURCE), await shelfFor(caller, id)];
    const kept = await shelf.take(blank);
    if (!source && !kept) return empty("There is no such stack", "It may have been deleted.");
    if (source) kept?.follow(source);
    else kept.outliveStack();
    const shown = new AbortController();
    const discard = async () => (shown.abort(), shelf.discard(), fill(page, awaited(begin)));
    const either = AbortSignal.any([signal, shown.signal]);
    return composer(kept ?? blank, { isKept: Boolean(kept), shelf, discard, signal: either });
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
  const [above, naming, settings] = [h(".column"), field("Name", name), choices(draft, change)];
  const planning = h("button.button.primary", "Plan");
  let [edits, timer, checked, isAdvice] = [0, null, Promise.resolve(), false];

  const drawStack = whenChanged(() => {
    const { stack, isStackDeleted } = draft;
    naming.hidden = name.disabled = Boolean(stack);
    planning.disabled = Boolean(stack) && isSuspended(stack);
    if (planning.disabled) fill(result);
    fill(
      above,
      heading(draft, discarding),
      isStackDeleted && deletionNotice(() => form.requestSubmit()),
      planning.disabled && suspensionNotice(stack, () => following.wake()),
    );
  });

  function draw() {
    if (name.value !== draft.name) name.value = draft.name;
    drawStack(draft.stack?.status ?? null);
    source.draw();
    parameters.draw();
    settings.draw();
  }

  /** Also where there is no stack, or a server that falls silent would go unnoticed. */
  async function poll() {
    if (!draft.stack) return get("/sign-in");
    const stack = await headingOf(draft.stack.id);
    if (!draft.stack || signal.aborted) return;
    if (!stack) return change(() => draft.outliveStack());
    draft.source.stack = stack;
    drawStack(stack.status);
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
    const found = await post("/drafts/outline", request).catch(async (error) => {
      if (error.status === 404) await poll();
      if (asked === edits) throw error;
    });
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
    const latest = draft.stack && (await sourceOf(draft.stack.id));
    if (latest && draft.stack) draft.follow(latest);
    await check();
    if (asked !== edits || planning.disabled) return null;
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
    h(".options.column", naming, parameters.element, settings.element, planning),
  );
  [fragile.hidden, discarding.hidden] = [true, !isKept];
  draw();
  checkQuietly();
  const following = live(signal, POLL_SECONDS, poll);
  return [above, fragile, trouble, form, result];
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

function deletionNotice(plan) {
  const kept = h("p", "The draft is kept. Give it again what is missing, and any hidden value.");
  const said = callout(
    "warn",
    "The stack was deleted",
    kept,
    button("Plan to create it anew", plan),
  );
  return h("", { role: "alert" }, said);
}

function choices(draft, change) {
  const option = (value, label) => h("option", { value }, label);
  const objective = h(
    "select",
    { onchange: () => change(() => (draft.objective = objective.value)) },
    option("spread", "Spread: balance the load"),
    option("pack", "Pack: open the fewest hosts"),
  );
  const rollback = h("input", {
    type: "checkbox",
    onchange: () => change(() => (draft.rollback = rollback.checked)),
  });
  return {
    element: [field("Placement", objective), h("label.row", rollback, "Roll back if it fails")],
    draw: () => ([objective.value, rollback.checked] = [draft.objective, draft.rollback]),
  };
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
