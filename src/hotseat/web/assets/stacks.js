// The list of stacks.

import { get, stackPath } from "./api.js";
import { fill, h } from "./dom.js";
import { live, whenChanged } from "./live.js";
import { card, empty, pageHeading, statusBadge, table, withCode } from "./parts.js";
import { moment, naturally } from "./words.js";

export function stacksPage({ caller, signal }) {
  const create = () => caller.may_write && h("a.button.primary", { href: "#/new" }, "New stack");
  const paging = {};
  const draw = whenChanged((stacks, place) =>
    fill(
      place,
      card(
        null,
        stacks.length
          ? h(".stacks", table(["Stack", "Status", "Cloud", "Changed"], stacks, cells, paging))
          : empty(
              "No stacks yet",
              "Give hotseat a template, and see where its servers would go.",
              create(),
            ),
      ),
    ),
  );
  const list = live(signal, 2, async (place) => {
    const { stacks } = await get("/stacks");
    draw(
      stacks.sort((a, b) => naturally(a.name, b.name)),
      place,
    );
  });
  return [pageHeading({ title: "Stacks", actions: create() }), list.element];
}

function cells(stack) {
  return [
    [
      h("a.title", { href: `#${stackPath(stack.id)}`, "data-id": stack.id }, stack.name),
      h("p.note.clipped", stack.description),
    ],
    [statusBadge(stack.status), h("p.note.clipped", withCode(stack.status_reason))],
    stack.cloud,
    h("time.note", moment(stack.updated_at ?? stack.created_at)),
  ];
}
