// Lays a dependency graph out in columns, each after those that it needs. It draws nothing.

/** `needs` maps each name to a set of names. Gives the columns, and the edges that none implies. */
export function layOut(needs) {
  const [depth, before] = [new Map(), new Map()];
  const columns = [];
  let waiting = [...needs.keys()];
  while (waiting.length) {
    const ready = waiting.filter((name) => [...needs.get(name)].every((one) => depth.has(one)));
    // Midway through an update, old and new dependencies may form a circle.
    const column = ready.length ? ready : waiting.slice(0, 1);
    for (const name of column) {
      const placed = [...needs.get(name)].filter((one) => depth.has(one));
      before.set(name, new Set(placed.flatMap((one) => [one, ...before.get(one)])));
    }
    for (const name of column) depth.set(name, columns.length);
    columns.push(column);
    waiting = waiting.filter((name) => !depth.has(name));
  }
  const edges = [...needs].flatMap(([name, all]) =>
    [...all]
      .filter((one) => depth.get(one) < depth.get(name))
      .filter((one) => ![...all].some((other) => before.get(other).has(one)))
      .map((one) => [one, name]),
  );
  return arrange(columns, edges, depth);
}

/** An edge gets a slot of its own in each column that it crosses, so that it passes behind no box. */
function arrange(names, edges, depth) {
  const slots = new Map([...depth].map(([name, column]) => [name, { name, column, from: [] }]));
  const columns = names.map((column) => column.map((name) => slots.get(name)));
  const lanes = new Map();
  const paths = edges.map(([source, target]) => {
    const path = [slots.get(source)];
    for (let column = depth.get(source) + 1; column < depth.get(target); column++) {
      const key = `${column} ${source}`;
      if (!lanes.has(key)) {
        lanes.set(key, { column, from: [path.at(-1)] });
        columns[column].push(lanes.get(key));
      }
      path.push(lanes.get(key));
    }
    slots.get(target).from.push(path.at(-1));
    return [...path, slots.get(target)];
  });
  for (const column of columns) {
    const pull = ({ from }) => from.reduce((sum, slot) => sum + slot.row, 0) / (from.length || 1);
    let next = 0;
    for (const slot of column.sort((a, b) => pull(a) - pull(b))) {
      slot.row = Math.max(next, Math.floor(pull(slot)));
      next = slot.row + 1;
    }
  }
  return { slots: columns.flat(), paths };
}
