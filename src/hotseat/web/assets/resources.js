// A stack's resources as a tree.

import { get } from "./api.js";
import { fill, h } from "./dom.js";
import { deadAmong, healthBadge, serversAt } from "./health.js";
import { empty, statusBadge, table, withCode } from "./parts.js";
import { count, lastPart, number } from "./words.js";

const MOST_UNFOLDED = 100;

export const parentOf = (address) => address.slice(0, Math.max(address.lastIndexOf("/"), 0));

export function resourcesTab(context) {
  const [title, place, paging] = [h("h2.grows"), h(".resources"), {}];
  const filter = h("input", {
    type: "search",
    placeholder: "Filter",
    "aria-label": "Filter",
    oninput: draw,
  });
  const unfolded = new Map();
  let [resources, children] = [[], new Map()];

  const isOpen = (address) => unfolded.get(address) ?? resources.length <= MOST_UNFOLDED;
  const below = (address) =>
    (children.get(address) ?? []).flatMap((resource) => [
      resource,
      ...(isOpen(resource.address) ? below(resource.address) : []),
    ]);

  function branch({ address }) {
    const inside = children.get(address);
    const onclick = () => (unfolded.set(address, !isOpen(address)), draw());
    const fold = { type: "button", "aria-expanded": isOpen(address), "data-id": address, onclick };
    const name = h("span.name", { title: address }, lastPart(address));
    return h(
      ".branch",
      { style: { "--depth": address.split("/").length - 1 } },
      inside
        ? h(
            "button.fold",
            fold,
            name,
            !isOpen(address) && h("span.note", `${number(inside.length)} inside`),
          )
        : name,
    );
  }

  function stateOf({ address, status }) {
    const dead = serversAt(address, context.dead);
    if (dead.length && !children.has(address)) return healthBadge(dead[0]);
    return h(".row", statusBadge(status), deadAmong(dead));
  }

  function draw() {
    const text = filter.value.trim().toLowerCase();
    const matches = (one) =>
      [one.address, one.type, one.status, one.host, one.physical_id].some((fact) =>
        fact?.toLowerCase().includes(text),
      );
    const rows = text ? resources.filter(matches) : below("");
    const cells = (one) => [
      text ? h("span.name", one.address) : branch(one),
      [
        stateOf(one),
        h("p.note", one.hook ? `At the hook ${one.hook}` : withCode(one.status_reason)),
      ],
      h("span.type", { title: one.type }, lastPart(one.type)),
      h("span.name", one.host),
      h("code.id", { title: one.physical_id }, one.physical_id),
    ];
    fill(title, count(resources.length, "resource"));
    fill(
      place,
      rows.length
        ? table(["Resource", "Status", "Type", "Host", "ID"], rows, cells, paging)
        : empty(text ? "Nothing matches" : "No resources"),
    );
  }

  async function renew() {
    ({ resources } = await get(context.path));
    const known = new Set(resources.map(({ address }) => address));
    children = Map.groupBy(resources, ({ address }) =>
      known.has(parentOf(address)) ? parentOf(address) : "",
    );
    draw();
  }
  return { element: h("section.card", h("header", title, filter), place), renew, markDead: draw };
}
