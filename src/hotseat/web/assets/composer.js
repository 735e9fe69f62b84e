// Takes a template, shows its plan, and applies exactly that plan.

import { ApiError, get, post, stackPath } from "./api.js";
import { changesCard } from "./changes.js";
import { actionButton, confirm } from "./dialog.js";
import { fill, h } from "./dom.js";
import { editor } from "./editor.js";
import { awaited, button, callout, empty, field, pageHeading } from "./parts.js";
import { planView, verdict } from "./plan.js";
import { asText, count } from "./words.js";

const TEMPLATE = "(template)";

/** With an `id`, it updates that stack, and keeps whatever is not given. */
export function composerPage({ caller }, id) {
  if (!caller.may_write) return empty("Not allowed", "A reader may not change anything.");
  return awaited(async () => composer(id && (await get(stackPath(id)))));
}

function composer(stack) {
  const inputs = inputsFor(stack);
  const result = h(".column.result");
  const goTo = ({ file, line }) => file === TEMPLATE && line && (() => inputs.template.goTo(line));

  function onsubmit(event) {
    event.preventDefault();
    fill(
      result,
      awaited(async () => {
        const plan = await post("/plans", requestOf(inputs, stack));
        requestAnimationFrame(() => {
          result.querySelector("h2")?.focus();
          result.querySelector("h2")?.scrollIntoView();
        });
        const taken =
          !stack && plan.exists && callout("warn", `${plan.stack} exists, so this plan updates it`);
        return [offer(plan), taken, planView(plan, goTo)];
      }, "Planning…"),
    );
  }

  async function upload([file]) {
    inputs.template.write(await file.text());
    inputs.name.value ||= file.name.replace(/\.[^.]*$/, "");
  }

  // A plan stands for the inputs that it was made from, so it goes when they change.
  const form = h(
    "form.card.composer",
    { onsubmit, oninput: () => fill(result) },
    h(
      ".source-side",
      h("header", h("h2.grows", "Template"), picker("Upload template", false, upload)),
      inputs.template.element,
    ),
    h(
      ".options.column",
      !stack && field("Name", inputs.name),
      field("Parameters", inputs.parameters, "one NAME=VALUE a line"),
      field("Environment", inputs.environment, "optional"),
      attachments(inputs.files, () => fill(result)),
      field("Placement", inputs.objective),
      h("label.row", inputs.rollback, "Roll back if it fails"),
      h("button.button.primary", "Plan"),
    ),
  );
  const above = h(
    "a",
    { href: stack ? `#${stackPath(stack.id)}` : "#/stacks" },
    stack?.name ?? "Stacks",
  );
  const text = "Nothing is touched until you have seen the plan, and applied it.";
  return [
    pageHeading({ above, title: stack ? `Update ${stack.name}` : "New stack", text }),
    form,
    result,
  ];
}

function inputsFor(stack) {
  const area = (placeholder) => h("textarea", { rows: 3, spellcheck: "false", placeholder });
  const now = Object.entries(stack?.parameters ?? {}).map(
    ([name, value]) => `${name}=${asText(value)}`,
  );
  const option = (value, label) => h("option", { value }, label);
  return {
    name: h("input", { required: true, spellcheck: "false", autocomplete: "off" }),
    template: editor(
      "Template",
      stack ? "Leave this empty to keep the stack's template." : "Paste a Heat template here.",
    ),
    parameters: area(now.join("\n")),
    environment: area(""),
    files: new Map(),
    objective: h(
      "select",
      stack && option("", "As before"),
      option("spread", "Spread: balance the load"),
      option("pack", "Pack: open the fewest hosts"),
    ),
    rollback: h("input", { type: "checkbox" }),
  };
}

function requestOf({ name, template, parameters, environment, files, objective, rollback }, stack) {
  return {
    stack: stack?.id ?? name.value.trim(),
    existing: Boolean(stack),
    template: template.text().trim() ? template.text() : undefined,
    parameters: Object.fromEntries(
      parameters.value
        .split("\n")
        .filter((line) => line.trim())
        .map(pair),
    ),
    environment: environment.value.trim() && environment.value,
    files: Object.fromEntries(files),
    objective: objective.value || null,
    rollback: rollback.checked,
  };
}

function pair(line) {
  const at = line.indexOf("=");
  if (at < 1)
    throw new ApiError(400, `Write each parameter as NAME=VALUE, which "${line}" is not.`);
  return [line.slice(0, at).trim(), line.slice(at + 1)];
}

function picker(label, multiple, take) {
  const onchange = () => take([...input.files]).finally(() => (input.value = ""));
  const input = h("input", { type: "file", hidden: true, multiple, onchange });
  return [input, button(label, () => input.click())];
}

function attachments(files, onchange) {
  const list = h(".chips");
  function draw() {
    const chip = (name) =>
      h(
        "button.chip.hue-none",
        {
          type: "button",
          "aria-label": `Remove ${name}`,
          onclick: () => (files.delete(name), draw()),
        },
        h("span", name),
        h("b", "✕"),
      );
    fill(list, [...files.keys()].map(chip));
    onchange();
  }
  async function add(chosen) {
    for (const file of chosen) files.set(file.name, await file.text());
    draw();
  }
  return h(
    ".field",
    h("span.label", "Files", h("span.hint", " nested templates and scripts")),
    list,
    picker("Add files", true, add),
  );
}

function offer(plan) {
  const trouble = h(".column");
  async function apply() {
    const { stack } = await post("/operations", { ticket: plan.ticket });
    location.hash = stackPath(stack.id);
  }
  const ask = () =>
    confirm({
      title: `Delete or replace ${count(plan.destroys, "resource")}?`,
      body: changesCard(
        plan.changes.filter(
          ({ action, certain }) => action === "replace" || action === "delete" || !certain,
        ),
      ),
      label: "Apply",
      act: apply,
    });
  return [
    h(
      ".row.offer",
      h("h2", { tabindex: -1 }, `Plan for ${plan.stack}`),
      verdict(plan),
      h("span.grows"),
      plan.ticket &&
        (plan.destroys
          ? button("Apply…", ask, "primary")
          : actionButton("Apply", "primary", trouble, apply)),
    ),
    trouble,
  ];
}
