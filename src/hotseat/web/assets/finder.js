// A map's search box, and the list of all that it matches.

import { fill, h } from "./dom.js";
import { matchesOn } from "./find.js";
import { choice } from "./racks.js";
import { toolbar } from "./toolbar.js";
import { capitalised, number } from "./words.js";

const FIRST_LISTED = 60;

/** `redraw` is called when the text changes. */
export function finder(redraw) {
  const [tally, list] = [h("p.note", { role: "status" }), h("")];
  const input = h("input", {
    type: "search",
    placeholder: "Find by name, id or IP…",
    "aria-label": "Find a place or a server",
    oninput: () => ((most = FIRST_LISTED), redraw()),
  });
  const element = h(".found", tally, list);
  let [matches, most] = [[], FIRST_LISTED];

  /** Enter takes a match that leaves no doubt, and otherwise goes to the list. */
  function onsubmit(event) {
    event.preventDefault();
    const [first, second] = matches;
    const entry = list.querySelector("button");
    entry?.focus();
    const isClear = first && (!second || (first.isExact && !second.isExact));
    if (isClear && entry.ariaPressed !== "true") entry.click();
  }

  /** The keys of the servers that match, if any do. */
  function search(floor) {
    element.hidden = !input.value.trim();
    matches = element.hidden ? [] : matchesOn(floor, input.value);
    const servers = matches.filter(({ kind }) => kind === "server");
    return servers.length ? new Set(servers.map(({ thing }) => thing.key)) : null;
  }

  function draw(scene) {
    const many = matches.length;
    const said = many
      ? `${number(many)} ${many === 1 ? "match" : "matches"}`
      : "Nothing on this map has that name, address, id or IP.";
    if (tally.textContent !== said) tally.textContent = said;
    function showAll() {
      most = Infinity;
      draw(scene);
      list.querySelectorAll("button")[FIRST_LISTED].focus();
    }
    const entries = h(
      ".matches.scrolls",
      { "data-id": "matches" },
      matches.slice(0, most).map((match) => drawMatch(scene, match)),
      many > most &&
        h("button.entry", { type: "button", onclick: showAll }, `Show all ${number(many)}`),
    );
    fill(list, many > 0 && toolbar("Matches", entries));
  }

  function clear() {
    input.value = "";
    input.focus();
    redraw();
  }
  return { form: h("form", { role: "search", onsubmit }, input), element, search, draw, clear };
}

function drawMatch(scene, { kind, id, name, thing, fact }) {
  const what = capitalised(kind) + (thing.host ? ` on ${thing.host}` : "");
  return h(
    "button.entry",
    choice(scene, kind, id, { "data-id": `match ${kind} ${id}` }),
    h("span.name", name),
    h("span.note", what, fact !== name && ` · ${fact}`),
  );
}
