// A draft's parameters as a form. Each field shows the value that the plan will use.

import { fill, h } from "./dom.js";
import { whenChanged } from "./live.js";

const KINDS = {
  number: "a number",
  comma_delimited_list: "with commas between, or as JSON",
  json: "JSON",
};

export function parameterForm(draft, change) {
  const element = h(".parameters.column");
  const draw = whenChanged((all) => {
    const groups = [...Map.groupBy(all ?? [], ({ group }) => group)];
    fill(
      element,
      groups.map(([group, fields]) => [
        h("h3", group ?? (groups.length > 1 ? "Other parameters" : "Parameters")),
        fields.map((one) => parameterField(draft, one, change)),
      ]),
    );
  });
  return { element, draw: () => draw(draft.outline.parameters) };
}

function parameterField(draft, parameter, change) {
  const { name, label, description, type, hidden, kept } = parameter;
  const id = `parameter ${name}`.replace(/\s/g, "-");
  const given = () => (draft.parameters.has(name) ? draft.parameters.get(name) : kept);
  const control = controlFor(parameter, given() ?? parameter.default ?? "");
  const lost = h("p.note.warn", "Type it again: a draft does not keep a hidden value.");
  const reset = h("button.link.note", { type: "button", "aria-label": `Reset ${name}` }, "Reset");

  function set(value) {
    change(() => {
      if (value === undefined) draft.parameters.delete(name);
      else draft.parameters.set(name, value);
      draft.forgotten.delete(name);
    });
    describe();
  }

  function describe() {
    lost.hidden = !draft.forgotten.has(name);
    reset.hidden = given() === null;
    control.placeholder = meaningOfBlank(parameter, given());
  }

  control.oninput = () => {
    const text = control.matches("select") ? control.value : withoutStraySpace(control.value);
    if (hidden) set(text || undefined);
    else set(type === "number" ? text || null : text);
  };
  reset.onclick = () => {
    control.value = parameter.default ?? "";
    set(null);
    control.focus();
  };
  control.id = control.dataset.id = id;
  describe();
  const hint = [label && name, KINDS[type], hidden && "hidden"].filter(Boolean).join(", ");
  return h(
    ".field",
    h(".row", h("label.label", { for: id }, label ?? name), h("span.note.grows", hint), reset),
    control,
    lost,
    h("p.note", description),
  );
}

function meaningOfBlank({ hidden, default: otherwise }, given) {
  if (given !== null) return hidden ? "Unchanged" : "Empty";
  if (otherwise === null) return "Required";
  return hidden ? "As the files set it" : otherwise;
}

/** A text area, since an input would drop the line breaks of a key that is pasted into it. */
function controlFor({ type, choices, hidden }, value) {
  const options = type === "boolean" ? ["true", "false"] : choices;
  const isChoice = options.length > 0 && !hidden && type !== "comma_delimited_list";
  const control = isChoice
    ? h(
        "select",
        [...new Set([...options, value])].map((one) => h("option", { value: one }, one)),
      )
    : h("textarea", {
        rows: 1,
        class: hidden && "secret",
        spellcheck: "false",
        autocomplete: "off",
      });
  control.value = value;
  return control;
}

/** Around one line, it is a slip that nobody sees. Several lines are taken as they are. */
function withoutStraySpace(text) {
  return text.trim().includes("\n") ? text : text.trim();
}
