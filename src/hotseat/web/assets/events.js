// A stack's events, newest first.

import { fill, h } from "./dom.js";
import { card, empty, statusBadge, table } from "./parts.js";
import { moment } from "./words.js";

const MOST_KEPT = 5000;

export function eventLog() {
  const [place, paging] = [h(".events", empty("No events yet")), {}];
  let [events, most] = [[], 0];
  return {
    lastId: () => events[0]?.id ?? 0,
    card(title, shown = MOST_KEPT) {
      most = shown;
      return card(title, place);
    },
    add(more) {
      if (!more.length) return;
      events = [...more.toReversed(), ...events].slice(0, MOST_KEPT);
      const headings = ["Time", "Resource", "Status", "Reason"];
      if (most) fill(place, table(headings, events.slice(0, most), cells, paging));
    },
  };
}

function cells({ time, address, status, reason }) {
  return [
    h("time.note", { datetime: time }, moment(time)),
    address ? h("span.name", address) : h("strong", "The stack"),
    statusBadge(status),
    h("span.note", reason),
  ];
}
