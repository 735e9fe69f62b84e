// Which places a maintenance is for, and how many hosts it takes at once.

import { fill, h } from "./dom.js";
import { whenChanged } from "./live.js";
import { placeName } from "./operation_words.js";
import { field } from "./parts.js";
import { queryOf } from "./proposal.js";

const LEVELS = { zone: "zone", cluster: "cluster", rack: "rack", host: "name" };

/** `onChange()` is called whenever an earlier plan would no longer be for what the form says. */
export function maintenanceForm(given, { onChange, onPlan }) {
  const places = new Set(given.getAll("place"));
  const [known, chosen] = [h("datalist", { id: "places" }), h(".row.places")];
  const typed = h("input", {
    list: "places",
    autocomplete: "off",
    placeholder: "A host, rack, cluster or zone",
    onchange: takeTyped,
  });
  const atOnce = h("input", {
    type: "number",
    min: 1,
    value: given.get("at_once"),
    placeholder: "Any",
  });

  const drawKnown = whenChanged((names) =>
    fill(
      known,
      names.map((value) => h("option", { value })),
    ),
  );

  function takeTyped() {
    const place = typed.value.trim();
    typed.value = "";
    if (place) add(place);
  }

  function add(place) {
    places.add(place);
    drawChosen();
    onChange();
  }

  function remove(place) {
    places.delete(place);
    drawChosen();
    onChange();
    typed.focus();
  }

  function drawChosen() {
    const tag = (place) =>
      h(
        "button.button",
        {
          type: "button",
          "aria-label": `Remove ${placeName(place)}`,
          onclick: () => remove(place),
        },
        h("span", placeName(place)),
        "✕",
      );
    const every = h("span.note", "No place is chosen, so every host has its turn.");
    fill(chosen, places.size ? [...places].map(tag) : every);
  }

  function suggest(hosts) {
    const names = Object.entries(LEVELS).flatMap(([level, key]) =>
      hosts.filter((host) => host[key]).map((host) => `${level}:${host[key]}`),
    );
    drawKnown([...new Set(names)]);
  }

  const query = () => queryOf([...places], atOnce.value ? { at_once: atOnce.valueAsNumber } : {});

  function onsubmit(event) {
    event.preventDefault();
    takeTyped();
    onPlan(query());
  }

  drawChosen();
  const element = h(
    "form.card.orders",
    { onsubmit, oninput: onChange },
    h(
      "p.lead",
      "Name some places, or choose them on the map. ",
      "Each wave of their hosts is disabled and emptied, worked on, and enabled again.",
    ),
    h(
      ".row.bottom",
      h(".place", field("Add a place", typed), known),
      field("Hosts at once", atOnce),
      h("button.button", "Plan"),
    ),
    chosen,
  );
  return { element, add, suggest, query };
}
