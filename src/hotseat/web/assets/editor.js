// A text area with line numbers, which can be sent to a line.

import { h } from "./dom.js";
import { withKeptEnds, withPlainEnds } from "./line_ends.js";

export function editor(onedit) {
  const gutter = h("pre.gutter", { "aria-hidden": true });
  const area = h("textarea", {
    spellcheck: "false",
    autocomplete: "off",
    wrap: "off",
    oninput() {
      renumber();
      onedit((latest = withKeptEnds(area.value, latest, first)));
    },
    onscroll: () => (gutter.scrollTop = area.scrollTop),
  });
  let [first, latest] = ["", ""];

  function renumber() {
    gutter.textContent = area.value
      .split("\n")
      .map((_, index) => index + 1)
      .join("\n");
  }

  return {
    element: h(".editor", gutter, area),
    /** Null is a text that cannot be edited. */
    show(text, label, placeholder) {
      if (text !== latest) first = latest = text ?? "";
      const shown = withPlainEnds(latest);
      Object.assign(area, { ariaLabel: label, placeholder, readOnly: text === null });
      if (area.value !== shown) {
        area.value = shown;
        area.setSelectionRange(0, 0);
        area.scrollTo(0, 0);
      }
      renumber();
    },
    focus: () => area.focus(),
    goTo(line) {
      const lines = area.value.split("\n");
      const start = lines.slice(0, line - 1).reduce((sum, text) => sum + text.length + 1, 0);
      area.focus();
      area.setSelectionRange(start, start + (lines[line - 1]?.length ?? 0));
      area.scrollTop = (line - 4) * parseFloat(getComputedStyle(area).lineHeight);
    },
  };
}
