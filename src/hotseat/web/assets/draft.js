// A stack while it is edited: what differs from its `source`, with each file under its path.

import { textOf, toBase64 } from "./bytes.js";
import { lastPart } from "./words.js";

export const NO_SOURCE = {
  template: "(template)",
  environments: [],
  files: { "(template)": "" },
  objective: "spread",
  rollback: false,
};

export class Draft {
  /** By path, `{ data, from }`: the bytes in Base64, and the name of the upload if it was one. */
  files = new Map();
  /** Uploads without a path. One `isAsked` about if several may be meant, or `isStray` if none. */
  loose = [];
  /** What was typed, or null to go back to the default. */
  parameters = new Map();
  /** The hidden parameters that were typed before a reload, and not since. */
  forgotten = new Set();
  outline = { paths: [], missing: [], parameters: null };
  name = "";
  isNamedByHand = false;

  constructor(source) {
    const { template, environments, objective, rollback } = source;
    Object.assign(this, { source, template, environments, objective, rollback });
    this.begunFrom = source.version;
  }

  /** Undefined for a new one. */
  get stack() {
    return this.source.stack;
  }

  /** Beside the template, where its own paths begin. */
  get folder() {
    return this.template.slice(0, this.template.lastIndexOf("/") + 1);
  }

  /** A path as the template would write it. */
  shown(path) {
    return path.startsWith(this.folder) ? path.slice(this.folder.length) : path;
  }

  /** Null for what is no text, is withheld, or is not there. */
  text(path) {
    if (this.files.has(path)) return textOf(this.files.get(path));
    return Object.hasOwn(this.source.files, path) ? this.source.files[path] : null;
  }

  write(path, text) {
    this.files.set(path, { data: toBase64(new TextEncoder().encode(text)) });
  }

  useAsTemplate(file, path = this.folder + lastPart(file.from)) {
    this.files.delete(this.template);
    this.template = path;
    this.files.set(path, file);
    if (!this.isNamedByHand) this.name = lastPart(path).replace(/\.[^.]*$/, "");
  }

  useAsEnvironment(file, path = this.folder + lastPart(file.from)) {
    this.files.set(path, file);
    this.environments = [...new Set([...this.environments, path])];
  }

  /** A file that the stack has stored comes back, unless it is an environment. */
  remove(path) {
    this.files.delete(path);
    this.environments = this.environments.filter((one) => one !== path);
  }

  /** While a template is typed it often cannot be read, and then its last outline stands. */
  takeOutline(outline) {
    if (outline.parameters || !this.outline.paths.includes(this.template)) this.outline = outline;
  }

  get paths() {
    return [...new Set([this.template, ...this.environments, ...this.outline.paths])];
  }

  get unusedPaths() {
    const used = new Set(this.paths);
    return [...this.files.keys()].filter((path) => !used.has(path));
  }

  /** Only the files that it is known to name are sent: a folder may hold much else. */
  request() {
    const declared = new Set(this.outline.parameters?.map(({ name }) => name));
    const held = this.paths.filter((path) => this.files.has(path));
    const files = held.map((path) => [path, this.files.get(path).data]);
    return {
      stack: this.stack?.id ?? this.name.trim(),
      existing: Boolean(this.stack),
      template: this.template,
      environments: this.environments,
      files: { ...(!this.stack && { [this.template]: "" }), ...Object.fromEntries(files) },
      parameters: Object.fromEntries([...this.parameters].filter(([name]) => declared.has(name))),
      objective: this.objective,
      rollback: this.rollback,
    };
  }

  /** Without the values of hidden parameters, or of any that is not known to be plain. */
  toJSON() {
    const plain = new Set(this.outline.parameters?.flatMap((one) => (one.hidden ? [] : one.name)));
    const isKept = ([name, value]) => value === null || plain.has(name);
    const lost = [...this.parameters].filter((one) => !isKept(one)).map(([name]) => name);
    return {
      ...this,
      source: undefined,
      files: [...this.files],
      parameters: [...this.parameters].filter(isKept),
      forgotten: [...this.forgotten, ...lost],
    };
  }

  restore({ files, parameters, forgotten, ...rest }) {
    return Object.assign(this, rest, {
      files: new Map(files),
      parameters: new Map(parameters),
      forgotten: new Set(forgotten),
    });
  }
}
