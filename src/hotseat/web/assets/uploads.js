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

/** Its files keep their places to one another, and to the template if that is among them. */
export function addFolder(draft, files) {
  const own = templateAmong(draft, files);
  if (own) draft.useAsTemplate(own);
  const [from, to] = own ? [own.from, draft.template] : anchor(draft, files[0].from.split("/")[0]);
  for (const file of files) draft.files.set(moved(file.from, from, to), file);
}

/** The one of the template's name. A draft that has none takes the only one at the top. */
function templateAmong(draft, files) {
  const isWanted = ({ from }) =>
    draft.text(draft.template) === "" || lastPart(from) === lastPart(draft.template);
  const found = files.filter(isWanted).filter(isTemplate);
  const top = Math.min(...found.map(({ from }) => depth(from)));
  const [first, second] = found.filter(({ from }) => depth(from) === top);
  return second ? null : first;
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
