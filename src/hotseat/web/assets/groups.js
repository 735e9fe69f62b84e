// A stack's groups, with their size over time.

import { get } from "./api.js";
import { openDialog } from "./dialog.js";
import { fill, h } from "./dom.js";
import { deadAmong, serversAt } from "./health.js";
import { whenChanged } from "./live.js";
import { button, card, empty, table } from "./parts.js";
import { askToScale } from "./scaling.js";
import { sizeChart, stepsOf } from "./size_chart.js";
import { askToResume, isSuspended } from "./suspension.js";
import { count, duration, moment, number, some } from "./words.js";

const MOST_DRAWN = 50;

export function groupsTab(context) {
  const { caller, path, wake } = context;
  const [element, charts, marks] = [h(".pair"), new Map(), new Map()];
  const scale = (group) =>
    isSuspended(context.stack)
      ? askToResume(`Scale ${group.address}`, context.stack, wake)
      : askToScale(path, group, wake);
  function groupCard(group) {
    const scales = group.max_size !== null;
    charts.set(group, h(""));
    marks.set(group.address, h("span"));
    return h(
      "section.card.group",
      h(
        "header",
        h(
          ".grows",
          h(".row", h("h2", group.address), marks.get(group.address)),
          h(
            "p.note",
            count(group.size, "member"),
            scales
              ? `, from ${number(group.min_size)} to ${number(group.max_size)}`
              : ", set by its template",
          ),
        ),
        group.history.length > 1 && button("History", () => showHistory(group)),
        scales && caller.may_write && button("Scale", () => scale(group)),
      ),
      charts.get(group),
    );
  }
  const draw = whenChanged((groups) => {
    const rest = groups.slice(MOST_DRAWN).map((group) => group.address);
    charts.clear();
    marks.clear();
    fill(
      element,
      groups.slice(0, MOST_DRAWN).map(groupCard),
      rest.length > 0 && h("p.note", `Not drawn: ${some(rest)}.`),
      !groups.length &&
        card(null, empty("No groups", "This stack has no resource or scaling group.")),
    );
    markDead();
  });
  function markDead() {
    for (const [address, mark] of marks) fill(mark, deadAmong(serversAt(address, context.dead)));
  }
  // The charts reach until now, so they alone are drawn anew each time.
  async function renew() {
    draw((await get(`${path}/groups`)).groups);
    for (const [group, place] of charts) {
      fill(place, group.history.length ? sizeChart(group) : empty("No members yet"));
    }
  }
  return { element, renew, markDead, restless: true };
}

function showHistory({ address, history }) {
  const cells = ({ size, began, lasted }) => [
    h("time", moment(began)),
    h("span.name", number(size)),
    duration(lasted),
  ];
  openDialog(`Sizes of ${address}`, () =>
    card(null, table(["From", "Members", "For"], stepsOf(history).reverse(), cells)),
  );
}
