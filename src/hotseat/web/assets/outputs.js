// A stack's outputs and parameters. A secret output is fetched only when it is asked for.

import { get } from "./api.js";
import { fill, h } from "./dom.js";
import { whenChanged } from "./live.js";
import { button, callout, card, empty, failure, table, valueTable } from "./parts.js";
import { asText } from "./words.js";

const HIDDEN = "(hidden)";

export function outputsTab({ caller, path }) {
  const element = h(".column");
  const cells = ([name, value]) => [
    h("span.name", name),
    value === HIDDEN && caller.may_write ? secret(path, name) : h("code.value", asText(value)),
  ];
  const outputTable = (all) => h(".values", table(null, Object.entries(all), cells));
  const values = (title, all, draw) =>
    card(title, Object.keys(all).length ? draw(all) : empty(`No ${title.toLowerCase()}`));
  const draw = whenChanged(({ outputs, output_errors: errors, parameters }) =>
    fill(
      element,
      Object.entries(errors).map(([name, why]) => callout("bad", name, h("p", why))),
      values("Outputs", outputs, outputTable),
      values("Parameters", parameters, valueTable),
    ),
  );
  return { element, renew: async () => draw(await get(path)) };
}

function secret(path, name) {
  const element = h(".secret-output");
  function show(text, label, onclick, error) {
    const toggle = button(label, onclick, "quiet");
    [toggle.ariaLabel, toggle.dataset.id] = [`${label} ${name}`, `secret ${name}`];
    fill(element, h(".row.unwrapped", h("code.value", text), toggle), error && failure(error));
  }
  const hide = (error) => show(HIDDEN, "Reveal", reveal, error);
  const reveal = () =>
    get(`${path}/outputs`).then(
      ({ outputs }) => show(asText(outputs[name] ?? null), "Hide", () => hide()),
      hide,
    );
  hide();
  return element;
}
