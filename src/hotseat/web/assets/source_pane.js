// The editor, with the list of the files that it can show.

import { fill, h } from "./dom.js";
import { editor } from "./editor.js";
import { fileList } from "./file_list.js";

/** `change(edit)` carries out an edit of the draft. */
export function sourcePane(draft, change) {
  const title = h("h2.grows");
  const text = editor((edited) => change(() => draft.write(path(), edited)));
  const files = fileList(draft, change, open);
  let chosen = null;
  const path = () => (draft.paths.includes(chosen) ? chosen : draft.template);

  function draw() {
    const isTemplate = path() === draft.template;
    const [label, content] = [isTemplate ? "Template" : draft.shown(path()), draft.text(path())];
    const invitation = isTemplate ? "Paste a Heat template here." : "";
    fill(title, label);
    text.show(content, label, content === null ? "This cannot be shown as text." : invitation);
    files.draw(path());
  }

  function open(wanted) {
    chosen = wanted;
    draw();
    text.focus();
  }

  return {
    element: h(".source-side", h("header", title, files.upload), text.element, files.element),
    draw,
    /** What shows the place of a diagnostic, if it is in a file that can be edited. */
    goTo: ({ file, line }) =>
      line && draft.text(file) !== null && (() => (open(file), text.goTo(line))),
  };
}
