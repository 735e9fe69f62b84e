// The pieces that every view is made of.

import { fill, h } from "./dom.js";
import { asText, capitalised, number, spoken } from "./words.js";

const PAGE = 100;
const GLYPHS = { good: "✓", bad: "✕", warn: "!", busy: "", plain: "–" };
const STATES = { COMPLETE: "good", FAILED: "bad", PROGRESS: "busy" };

export function button(label, onclick, kind = "") {
  return h("button.button", { type: "button", class: kind, "data-id": label, onclick }, label);
}

/** Each tone has a glyph of its own, so that colour is never the only sign. */
export function glyph(tone) {
  return h("span.glyph", { class: tone, "aria-hidden": true }, GLYPHS[tone]);
}

export function badge(tone, text) {
  return h("span.badge", { class: tone }, glyph(tone), text);
}

export function toneOf(status) {
  if (status === "ROLLBACK_COMPLETE" || status === "SUSPEND_COMPLETE") return "warn";
  return STATES[status.split("_").at(-1)] ?? "plain";
}

export function statusBadge(status) {
  return badge(toneOf(status), capitalised(spoken(status)));
}

export function pageHeading({ above, title, beside, text, actions }) {
  return h(
    "header.heading",
    h(
      ".grows",
      above && h("p.eyebrow", above),
      h(".row", h("h1", title), beside),
      text && h("p.lead", text),
    ),
    actions && h(".row", actions),
  );
}

export function card(title, ...body) {
  return h("section.card", title && h("header", h("h2", title)), body);
}

/** A message, with what it has in backticks drawn as code. */
export function withCode(text) {
  return text?.split(/`([^`\n]+)`/).map((piece, at) => (at % 2 ? h("code", piece) : piece));
}

export const because = (reason) => h("p", withCode(`Why: ${reason}.`));

export function callout(tone, title, ...body) {
  const heading = h("strong", typeof title === "string" ? withCode(title) : title);
  return h(".callout", { class: tone }, glyph(tone), h(".grows", heading, body));
}

/** What an answer about the cloud leaves out, if anything. */
export function blindSpots(unseen) {
  const spots = unseen.map((spot) => h("p", withCode(spot), "."));
  return unseen.length > 0 && callout("warn", "Not everything there is known", spots);
}

export function empty(title, text, ...actions) {
  return h(".empty", h("h2", title), text && h("p", text), actions);
}

export function loading(text = "Loading…") {
  return h(".loading", { role: "status" }, glyph("busy"), text);
}

export function failure(error, retry) {
  const again = retry && button("Try again", retry);
  const said = callout(
    "bad",
    error.title ?? "Something went wrong",
    h("p", withCode(error.message)),
    again,
  );
  return h("", { role: "alert" }, said);
}

/** A place that says it is loading, and then holds what `make` gives, or why it failed. */
export function awaited(make, text) {
  const place = h(".column");
  async function attempt() {
    fill(place, loading(text));
    try {
      fill(place, await make());
    } catch (error) {
      fill(place, failure(error, attempt));
    }
  }
  attempt();
  return place;
}

export function figure(label, value, ...below) {
  return h(".figure", h("span.label", label), h("strong", value), below);
}

/** Parts are `[share, class]`, from the left. */
export function meter(...parts) {
  const drawn = parts.filter(([share]) => share > 0);
  return h(
    "span.meter",
    { "aria-hidden": true },
    drawn.map(([share, kind]) => h("i", { class: kind, style: { width: `${share * 100}%` } })),
  );
}

export function field(label, control, hint) {
  return h("label.field", h("span.label", label, hint && h("span.hint", ` ${hint}`)), control);
}

/** A long list is drawn a page at a time. `paging` remembers how far, for the next drawing. */
export function table(headings, items, cellsOf, paging = {}) {
  const body = h("tbody");
  const foot = h(".more");
  function show(upTo) {
    const rowOf = (item) =>
      h(
        "tr",
        cellsOf(item).map((cell, at) => h("td", { "data-label": headings?.[at] }, cell)),
      );
    body.append(...items.slice(body.children.length, upTo).map(rowOf));
    paging.shown = upTo;
    const label = `Show more (${number(items.length - upTo)} left)`;
    const more = { type: "button", "data-id": "more", onclick: () => show(upTo + 5 * PAGE) };
    fill(foot, items.length > upTo && h("button.button", more, label));
  }
  show(paging.shown ?? PAGE);
  const head =
    headings &&
    h(
      "thead",
      h(
        "tr",
        headings.map((t) => h("th", { scope: "col" }, t)),
      ),
    );
  return h("", h(".scrolls", { "data-id": `table ${headings}` }, h("table", head, body)), foot);
}

export function valueTable(values) {
  const cells = ([name, value]) => [h("span.name", name), h("code.value", asText(value))];
  return h(".values", table(null, Object.entries(values), cells));
}
