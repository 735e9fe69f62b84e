// A draft's files: which one serves each path, which are missing, and which are not used.

import { openDialog } from "./dialog.js";
import { fill, h } from "./dom.js";
import { button, glyph } from "./parts.js";
import { addFiles, addFolder, isBlank, pathsFor, readUploads } from "./uploads.js";
import { count } from "./words.js";

const MOST_UNUSED = 100;

/** `change(edit)` carries out an edit of the draft, and `open(path)` shows a file. */
export function fileList(draft, change, open) {
  const [used, unused] = [h("ul.files"), h("ul.files")];
  const summary = h("summary");
  const folded = h("details.unused", summary, unused);
  const input = h("input", { type: "file", hidden: true });

  function picker(label, { multiple = false, webkitdirectory = false }, take, kind) {
    async function onchange() {
      const files = await readUploads([...input.files]);
      input.value = "";
      if (files.length) change(() => take(files));
    }
    const pick = () => Object.assign(input, { multiple, webkitdirectory, onchange }).click();
    return button(label, pick, kind);
  }

  function usedRow(path, opened) {
    const [name, isMissing] = [draft.shown(path), draft.outline.missing.includes(path)];
    const isEnvironment = draft.environments.includes(path);
    const role = path === draft.template ? "Template" : isEnvironment && "Environment";
    const link = { type: "button", "aria-current": path === opened, "data-id": `open ${path}` };
    const put = ([file]) =>
      path === draft.template ? draft.useAsTemplate(file) : draft.files.set(path, file);
    const mayGo = isEnvironment || (draft.files.has(path) && path !== draft.template);
    return h(
      "li",
      draft.text(path) === null
        ? h("span.name", name)
        : h("button.link.name", { ...link, onclick: () => open(path) }, name),
      role && h("span.role", role),
      h("span.note.grows", isMissing ? [glyph("bad"), "Missing"] : origin(draft, path)),
      about(name, picker(isMissing ? "Choose" : "Replace", {}, put, "quiet")),
      mayGo && removal(name, () => draft.remove(path)),
    );
  }

  /** `forget` takes it from where it is now. */
  function unusedRow(file, path, forget) {
    const name = path ? draft.shown(path) : file.from;
    const likely = [...pathsFor(draft, { from: name }), ...draft.outline.missing];
    const uses = [
      ...[...new Set(likely)].map((one) => [draft.shown(one), () => draft.files.set(one, file)]),
      ["an environment", () => draft.useAsEnvironment(file, path)],
      ["the template", () => draft.useAsTemplate(file, path)],
    ];
    const onchange = ({ target }) => change(() => (forget(), uses[target.selectedIndex - 1][1]()));
    return h(
      "li",
      h("span.name", name),
      h("span.note.grows", !path && [glyph("warn"), file.isAsked ? "For which path?" : "Not used"]),
      h(
        "select",
        { "aria-label": `Use ${name} as`, onchange },
        ["Use as…", ...uses.map(([label]) => label)].map((label) => h("option", label)),
      ),
      removal(name, forget),
    );
  }

  const removal = (name, edit) =>
    about(
      name,
      button("Remove", () => change(edit), "quiet"),
    );

  function askForTemplate(templates, go) {
    openDialog("Which is the template?", ({ close }) => {
      const choice = (label, file) => button(label, () => (close(), change(() => go(file))));
      const hasOne = !isBlank(draft);
      return [
        hasOne &&
          h(
            "p",
            "If you use another template, the files that you have added or edited are dropped.",
          ),
        h(
          ".row",
          templates.map((file) => choice(`Use ${file.from}`, file)),
          choice(hasOne ? "Keep the template, and add the files" : "None of these"),
        ),
      ];
    });
  }

  function newEnvironment() {
    const taken = new Set([...draft.paths, ...draft.files.keys()]);
    let path = `${draft.folder}environment.yaml`;
    for (let next = 2; taken.has(path); next++) path = `${draft.folder}environment-${next}.yaml`;
    change(() => draft.useAsEnvironment({ data: "" }, path));
    open(path);
  }

  function draw(opened) {
    const drop = (file) => () => (draft.loose = draft.loose.filter((one) => one !== file));
    const spare = draft.unusedPaths;
    fill(
      used,
      draft.paths.map((path) => usedRow(path, opened)),
      draft.loose
        .filter((file) => file.isAsked || file.isStray)
        .map((file) => unusedRow(file, undefined, drop(file))),
    );
    fill(summary, `${count(spare.length, "file")} that nothing names`);
    fill(
      unused,
      spare
        .slice(0, MOST_UNUSED)
        .map((path) => unusedRow(draft.files.get(path), path, () => draft.remove(path))),
    );
    folded.hidden = !spare.length;
  }

  return {
    draw,
    upload: picker("Upload template", {}, ([file]) => draft.useAsTemplate(file)),
    element: h(
      "section.file-list",
      h(
        "header",
        h("h2.grows", "Files"),
        picker("Add files", { multiple: true }, (files) => addFiles(draft, files, askForTemplate)),
        picker("Add folder", { webkitdirectory: true }, (files) =>
          addFolder(draft, files, askForTemplate),
        ),
        button("New environment", newEnvironment),
      ),
      used,
      folded,
      input,
    ),
  };
}

/** Each row has such a button, so its name says whose it is. */
function about(name, element) {
  element.ariaLabel = element.dataset.id = `${element.textContent} ${name}`;
  return element;
}

function origin(draft, path) {
  const file = draft.files.get(path);
  if (file?.from) return `From ${file.from}`;
  if (file) return "Edited here";
  if (draft.source.files[path] === null) return "Kept, and not shown: it holds a secret";
  if (Object.hasOwn(draft.source.files, path)) return draft.stack && "As stored";
  return "Fetched by the server";
}
