// How full a place is, and each of a host's NUMA cells, as labelled bars.

import { h } from "./dom.js";
import { meter } from "./parts.js";
import { NEARLY_FULL, drawChips } from "./racks.js";
import { toolbar } from "./toolbar.js";
import { amount, pageSize, resourceName } from "./words.js";

export function drawUsage({ used, capacity }) {
  const bars = Object.keys(capacity).map((name) =>
    bar(resourceName(name), { used: used[name], capacity: capacity[name] }, name),
  );
  return h(".usage", bars);
}

export function drawCells(scene, host) {
  const each = (portions, label) =>
    Object.entries(portions).map(([name, portion]) => bar(label(name), portion));
  return host.cells.map((cell, number) => {
    const bound = host.servers.filter((server) => server.cells?.includes(number));
    return h(
      "section.cell.usage",
      h("h3", `Cell ${number}`),
      bar("Pinned CPUs", cell.pinned_cpus),
      bar("Shared CPUs", cell.shared_cpus),
      bar("RAM", cell.ram_mb, "ram_mb"),
      each(cell.huge_pages, (size) => `${pageSize(Number(size))} pages`),
      each(cell.aliases, (name) => `${name} devices`),
      each(cell.vfs, (name) => `VFs on ${name}`),
      toolbar(`Servers in cell ${number}`, drawChips(scene, bound, Infinity)),
    );
  });
}

export function loadMeter(share) {
  return meter([Math.min(share, 1), share >= NEARLY_FULL ? "full" : "used"]);
}

function bar(label, { used, capacity }, resource) {
  if (!used && !capacity) return null;
  const figures = `${amount(resource, used)} of ${amount(resource, capacity)}`;
  return h(
    "",
    h(".row", h("span.grows", label), h("span.note", figures)),
    loadMeter(used / capacity),
  );
}
