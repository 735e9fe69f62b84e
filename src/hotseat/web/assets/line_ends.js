// A text area forgets how lines end, and a script must keep its own way.

const LINE_END = /\r\n?|\n/g;

export const withPlainEnds = (text) => text.replace(LINE_END, "\n");

/** `typed`, with the line ends that it had `before` this edit, or in the `first` text of all. */
export function withKeptEnds(typed, before, first) {
  if (typed === withPlainEnds(first)) return first;
  const [lines, old, ends] = [typed.split("\n"), before.split(LINE_END), endsOf(before)];
  const firstEnds = endsOf(first);
  const known = new Map(first.split(LINE_END).map((line, at) => [line, firstEnds[at]]));
  const added = lines.length - old.length;
  const firstEdited = lines.findIndex((line, at) => line !== old[at]);
  const lastEdited = lines.findLastIndex((line, at) => line !== old[at - added]);

  function endOf(line, at) {
    if (firstEdited < 0 || at < firstEdited) return ends[at];
    if (at > lastEdited) return ends[at - added];
    if (!added && (line === old[at] || firstEdited === lastEdited)) return ends[at];
    return known.get(line) ?? ends[at];
  }

  const ended = (line, at) => line + (endOf(line, at) ?? ends.at(-1) ?? "\n");
  return lines.slice(0, -1).map(ended).join("") + lines.at(-1);
}

const endsOf = (text) => text.match(LINE_END) ?? [];
