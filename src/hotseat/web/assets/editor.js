// A text area with line numbers, which can be sent to a line.

import { h } from "./dom.js";

export function editor(label, placeholder) {
  const gutter = h("pre.gutter", { "aria-hidden": true }, "1");
  const area = h("textarea", {
    "aria-label": label,
    placeholder,
    spellcheck: "false",
    wrap: "off",
    oninput: renumber,
    onscroll: () => (gutter.scrollTop = area.scrollTop),
  });

  function renumber() {
    gutter.textContent = area.value
      .split("\n")
      .map((_, index) => index + 1)
      .join("\n");
  }

  return {
    element: h(".editor", gutter, area),
    text: () => area.value,
    write(text) {
      area.value = text;
      area.dispatchEvent(new Event("input", { bubbles: true }));
    },
    goTo(line) {
      const lines = area.value.split("\n");
      const start = lines.slice(0, line - 1).reduce((sum, text) => sum + text.length + 1, 0);
      area.focus();
      area.setSelectionRange(start, start + (lines[line - 1]?.length ?? 0));
      area.scrollTop = (line - 4) * parseFloat(getComputedStyle(area).lineHeight);
    },
  };
}
