// One stack, followed as it changes. A tab is `{ element, renew() }`, and `restless` if it can
// change while the stack does not.

import { get, remove, stackPath } from "./api.js";
import { balancersTab } from "./balancers.js";
import { actionLabel } from "./changes.js";
import { confirm } from "./dialog.js";
import { fill, h } from "./dom.js";
import { eventLog } from "./events.js";
import { graphTab } from "./graph.js";
import { groupsTab } from "./groups.js";
import { live, whenChanged } from "./live.js";
import { mapView } from "./map.js";
import { explanation, placeActions } from "./outages.js";
import {
  awaited,
  button,
  callout,
  card,
  empty,
  pageHeading,
  statusBadge,
  table,
  toneOf,
  valueTable,
} from "./parts.js";
import { resourcesTab } from "./resources.js";
import { capitalised, count, lastPart } from "./words.js";

const TABS = new Map([
  ["map", mapTab],
  ["resources", resourcesTab],
  ["graph", graphTab],
  ["groups", groupsTab],
  ["balancers", balancersTab],
  ["outputs", outputsTab],
  ["events", ({ log }) => ({ element: log.card("Events"), renew() {} })],
]);
const RESTLESS_MILLISECONDS = 3000;

export function stackPage({ caller, signal }, id, wanted) {
  const [path, name] = [stackPath(id), TABS.has(wanted) ? wanted : "map"];
  const [heading, log] = [h(".column"), eventLog()];
  const tab = TABS.get(name)({ caller, path, log, wake: () => following.wake() });
  const tabs = h(
    "nav.tabs",
    { "aria-label": "Views of the stack" },
    [...TABS.keys()].map((one) =>
      h(
        "a",
        {
          href: `#${path}/${one}`,
          "aria-current": one === name && "page",
          "data-id": `tab ${one}`,
        },
        capitalised(one),
      ),
    ),
  );
  const drawHeading = whenChanged((stack) => {
    document.title = `${stack.name} · hotseat`;
    fill(
      heading,
      stackHeading(caller, stack, () => following.wake()),
    );
  });
  const cameByTab = document.activeElement.closest(".tabs");
  let [revision, renewed] = [null, 0];

  const following = live(signal, 0.5, async (place) => {
    const { stack, events } = await get(`${path}/events`, { after: log.lastId(), last: 1000 });
    // Only its id still finds a stack once it is deleted.
    if (stack.id !== id && !signal.aborted) {
      location.replace(`#${stackPath(stack.id)}/${name}`);
      return;
    }
    const isDue = tab.restless && Date.now() - renewed > RESTLESS_MILLISECONDS;
    if (stack.revision !== revision || events.length || isDue) {
      await tab.renew();
      [revision, renewed] = [stack.revision, Date.now()];
    }
    if (signal.aborted) return;
    drawHeading({ ...stack, revision: null });
    log.add(events);
    if (heading.parentNode) return;
    fill(place, heading, tabs, tab.element);
    if (cameByTab) tabs.querySelector("[aria-current=page]").focus();
  });
  return following.element;
}

function stackHeading(caller, stack, wake) {
  const mayChange = caller.may_write && stack.status !== "DELETE_COMPLETE";
  const tone = toneOf(stack.status);
  return [
    pageHeading({
      above: h("a", { href: "#/stacks", "data-id": "back" }, "Stacks"),
      title: stack.name,
      beside: h("span", { role: "status" }, statusBadge(stack.status)),
      text: stack.description,
      actions: mayChange && [
        h("a.button", { href: `#${stackPath(stack.id)}/update`, "data-id": "update" }, "Update"),
        button("Delete", () => askToDelete(stack, wake), "wary"),
      ],
    }),
    stack.status_reason &&
      callout(["bad", "warn"].includes(tone) ? tone : "plain", stack.status_reason),
  ];
}

function askToDelete(stack, wake) {
  const path = stackPath(stack.id);
  const cells = ({ address, type, retained }) => [
    retained ? h("span.note", "Stays in the cloud") : actionLabel("delete"),
    h("span.name", address),
    h("span.type", lastPart(type)),
  ];
  confirm({
    title: `Delete ${stack.name}?`,
    label: "Delete stack",
    body: awaited(async () => {
      const { resources } = await get(path);
      const going = resources.filter((resource) => !resource.retained);
      return [
        h("p", `This deletes ${count(going.length, "resource")}, and cannot be undone.`),
        resources.length > 0 && card(null, table(["Action", "Resource", "Type"], resources, cells)),
      ];
    }),
    act: () => remove(path).then(wake),
  });
}

function mapTab({ caller, path, log, wake }) {
  const map = mapView({
    title: "Placement",
    actions: caller.is_admin ? (place) => placeActions(place, wake) : undefined,
    explain: caller.is_admin ? (server) => explanation(path, server.address) : undefined,
  });
  const show = whenChanged(map.show);
  return {
    element: [map.element, log.card("Latest events", 8)],
    restless: true,
    renew: async () => show((await get(`${path}/map`)).map),
  };
}

function outputsTab({ path }) {
  const element = h(".column");
  const values = (title, all) =>
    card(title, Object.keys(all).length ? valueTable(all) : empty(`No ${title.toLowerCase()}`));
  async function renew() {
    const { outputs, output_errors: errors, parameters } = await get(path);
    fill(
      element,
      Object.entries(errors).map(([name, why]) => callout("bad", name, h("p", why))),
      values("Outputs", outputs),
      values("Parameters", parameters),
    );
  }
  return { element, renew };
}
