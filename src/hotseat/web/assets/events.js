// A stack's events, newest first.

import { get } from "./api.js";
import { actionButton } from "./dialog.js";
import { fill, h } from "./dom.js";
import { card, empty, statusBadge, table, withCode } from "./parts.js";
import { moment, number } from "./words.js";

const AT_ONCE = 1000;
const HEADINGS = ["Time", "Resource", "Status", "Reason"];

export function eventLog(path) {
  const [place, trouble, paging] = [h(".events", empty("No events yet")), h(".column"), {}];
  let [events, most, hasEarlier] = [[], 0, false];

  /** One more is asked for than is taken, which tells whether any are left. */
  async function read(query) {
    const { stack, events: found } = await get(`${path}/events`, { ...query, last: AT_ONCE + 1 });
    return { stack, events: found.slice(-AT_ONCE).reverse(), isCut: found.length > AT_ONCE };
  }

  async function readEarlier() {
    const oldest = events.at(-1);
    const page = await read({ before: oldest.id });
    if (oldest !== events.at(-1)) return;
    [events, hasEarlier] = [[...events, ...page.events], page.isCut];
    draw();
  }

  function draw() {
    const rest = h(
      ".more.row",
      h("span.note", `These are the newest ${number(events.length)} events.`),
      actionButton("Load earlier events", "", trouble, readEarlier),
    );
    const rows = table(HEADINGS, events.slice(0, most), cells, paging);
    fill(place, rows, hasEarlier && most === Infinity && [rest, trouble]);
  }

  return {
    /** The stack, and the events since the last that were added. */
    readNews: () => read({ after: events[0]?.id ?? 0 }),
    add(news) {
      if (!news.events.length) return;
      // The older ones go if there would be a gap, or if only the latest are shown.
      events = [...news.events, ...(news.isCut ? [] : events)].slice(0, most || 1);
      hasEarlier ||= news.isCut;
      if (most) draw();
    },
    card(title, shown = Infinity) {
      most = shown;
      return card(title, place);
    },
  };
}

function cells({ time, address, status, reason }) {
  return [
    h("time.note", { datetime: time }, moment(time)),
    address ? h("span.name", address) : h("strong", "The stack"),
    statusBadge(status),
    h("span.note", withCode(reason)),
  ];
}
