// Gives uploads their paths. A browser tells only a file's name, or its path within a folder.

import { textOf, toBase64 } from "./bytes.js";
import { lastPart } from "./words.js";

const TEMPLATE = /^\W*(heat_template_version|(Heat|AWS)TemplateFormatVersion)\W*:/m;
const ENVIRONMENT = /^\W*(parameters|parameter_defaults|resource_registry)\W*:/m;

const says = (file, pattern) => pattern.test(textOf(file) ?? "");
const isTemplate = (file) => says(file, TEMPLATE);
const isEnvironment = (file) =>
  /\.(ya?ml|json|env)$/i.test(file.from) && says(file, ENVIRONMENT) && !isTemplate(file);
const depth = (path) => path.split("/").length;

/** What is in a hidden folder, such as `.git`, is left out. */
export function readUploads(chosen) {
  const read = async (file) => ({
    from: file.webkitRelativePath || file.name,
    data: toBase64(new Uint8Array(await file.arrayBuffer())),
  });
  return Promise.all(
    chosen.filter((file) => !/\/\.[^/]+\//.test(file.webkitRelativePath)).map(read),
  );
}

/** The paths that end in a file's name. */
export const pathsFor = (draft, { from }) =>
  draft.paths.filter((path) => lastPart(path) === lastPart(from));

/** Gives loose files the paths that are beyond doubt, and tells whether it gave any. */
export function placeLoose(draft) {
  const open = draft.loose.filter((file) => !file.isAsked);
  const named = open.filter((file) => pathsFor(draft, file).length);
  // Templates and environments go first, since they may name further files.
  const [next] = [
    ...named.filter(isTemplate),
    ...open.filter((file) => !named.includes(file) && isEnvironment(file)),
    ...named,
  ];
  for (const file of open) file.isStray = !next;
  if (!next) return false;
  const [path, another] = pathsFor(draft, next);
  const hasTwin = draft.loose.some((file) => file !== next && file.from === next.from);
  // A template that is still missing may want this file for a path of its own.
  const mayDisplace = draft.files.has(path) && draft.outline.missing.length > 0;
  next.isAsked = Boolean(another) || hasTwin || mayDisplace;
  if (next.isAsked) return true;
  draft.loose = draft.loose.filter((file) => file !== next);
  if (path) draft.files.set(path, next);
  else draft.useAsEnvironment(next);
  return true;
}

/**
 * A draft without a template takes it from among them. Where that is in doubt, `ask(templates,
 * go)` has the user choose one or none, and calls `go` with it.
 */
export function addFiles(draft, files, ask) {
  function go(template) {
    if (template) draft.useAsTemplate(template);
    draft.loose.push(...files.filter((file) => file !== template));
  }
  const templates = isBlank(draft) ? outermost(files.filter(isTemplate)) : [];
  if (templates.length > 1) ask(templates, go);
  else go(templates[0]);
}

/** Likewise. A template that the draft does not name may be another project's, so it asks. */
export function addFolder(draft, files, ask) {
  const templates = files.filter(isTemplate);
  const isOwn = ({ from }) => isBlank(draft) || lastPart(from) === lastPart(draft.template);
  const [own, second] = outermost(templates.filter(isOwn));
  if (own && !second) return placeFolder(draft, files, own);
  const others = outermost(templates);
  if (!others.length || others.some((file) => pathsFor(draft, file).length))
    return placeFolder(draft, files);
  ask(others, (template) => {
    if (template && !isBlank(draft)) draft.dropFiles();
    placeFolder(draft, files, template);
  });
}

export const isBlank = (draft) => draft.text(draft.template) === "";

/** Those nearest to the top, without any that another of them names. */
function outermost(templates) {
  const least = Math.min(...templates.map(({ from }) => depth(from)));
  const top = templates.filter(({ from }) => depth(from) === least);
  const words = new Map(top.map((file) => [file, new Set(textOf(file).split(/[\s"'/,{}]/))]));
  const isNamed = (file) =>
    top.some((one) => one !== file && words.get(one).has(lastPart(file.from)));
  return top.every(isNamed) ? top : top.filter((file) => !isNamed(file));
}

/** Its files keep their places to one another, and to the template if that is among them. */
function placeFolder(draft, files, own) {
  if (own) draft.useAsTemplate(own);
  const [from, to] = own ? [own.from, draft.template] : anchor(draft, files[0].from.split("/")[0]);
  for (const file of files) draft.files.set(moved(file.from, from, to), file);
}

/** A folder is the one of its name that a path leads through, or else the template's own. */
function anchor(draft, name) {
  const through = draft.paths.map((path) => `/${draft.shown(path)}`.lastIndexOf(`/${name}/`));
  const index = through.findIndex((at) => at >= 0);
  if (index < 0) return [`${name}/`, draft.folder];
  const path = draft.paths[index];
  return [`${name}/`, path.slice(0, `/${path}`.lastIndexOf(`/${name}/`) + name.length + 1)];
}

/** Where `path` comes to be, if the folder of `from` becomes that of `to`. */
function moved(path, from, to) {
  const [parts, above, result] = [path, from, to].map((one) => one.split("/"));
  [above, result].forEach((one) => one.pop());
  while (above.length && above[0] === parts[0]) [above, parts].forEach((one) => one.shift());
  for (let up = above.length; up > 0; up--) {
    if (result.length && result.at(-1) !== "..") result.pop();
    else result.push("..");
  }
  return [...result, ...parts].join("/");
}
