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

const settingsOf = ({ template, environments, objective, rollback }) => ({
  template,
  environments,
  objective,
  rollback,
});
const without = (paths, others) => paths.filter((path) => !others.includes(path));

export class Draft {
  /** By path, `{ data, from }`: the bytes in Base64, and the name of the upload if it was one. */
  files = new Map();
  /** Uploads without a path. One `isAsked` about if several may be meant, or `isStray` if none. */
  loose = [];
  /** What was typed, or null to go back to the default. */
  parameters = new Map();
  /** The hidden parameters whose values were lost with a reload or the stack, and not typed since. */
  forgotten = new Set();
  outline = { paths: [], missing: [], parameters: null };
  isStackDeleted = false;

  constructor(source) {
    /** The stack's settings when they were last seen. What differs from them was edited. */
    this.unedited = settingsOf(source);
    Object.assign(this, { source, begunFrom: source.version }, this.unedited);
    [this.name, this.isNamedByHand] = [source.stack?.name ?? "", Boolean(source.stack)];
  }

  /** Takes over all that was not edited. */
  follow(source) {
    const [before, now] = [this.unedited, settingsOf(source)];
    if (!this.files.has(this.template)) this.template = now.template;
    for (const key of ["objective", "rollback"])
      if (this[key] === before[key]) this[key] = now[key];
    if (String(now.environments) !== String(before.environments)) {
      const added = without(this.environments, before.environments);
      const removed = without(before.environments, this.environments);
      this.environments = [...without(now.environments, [...removed, ...added]), ...added];
    }
    Object.assign(this, { source, unedited: now });
  }

  /** Becomes the draft of a new stack, with all that the page has of the deleted one. */
  outliveStack() {
    for (const [path, text] of Object.entries(this.source.files)) {
      if (text !== null && this.stack && !this.files.has(path))
        this.write(path, text, "the deleted stack");
    }
    for (const { name, hidden, kept } of this.outline.parameters ?? []) {
      if (kept === null || this.parameters.has(name)) continue;
      if (hidden) this.forgotten.add(name);
      else this.parameters.set(name, kept);
    }
    const source = { ...NO_SOURCE, files: { [this.template]: "" } };
    Object.assign(this, { source, begunFrom: undefined, isStackDeleted: true });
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

  write(path, text, from) {
    this.files.set(path, { data: toBase64(new TextEncoder().encode(text)), from });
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

  /** Leaves only what the stack has stored. */
  dropFiles() {
    this.files.clear();
    this.loose = [];
    this.environments = this.environments.filter((path) => Object.hasOwn(this.source.files, path));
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
