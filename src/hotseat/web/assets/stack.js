// One stack, followed as it changes. A tab is `{ element, renew() }`, and `restless` if it can
// change while the stack does not. Its `markDead()` is called when `dead` in its context changes.

import { get, stackPath } from "./api.js";
import { balancersTab } from "./balancers.js";
import { fill, h } from "./dom.js";
import { eventLog } from "./events.js";
import { graphTab } from "./graph.js";
import { groupsTab } from "./groups.js";
import { live, whenChanged } from "./live.js";
import { mapView } from "./map.js";
import { explanation, placeActions } from "./outages.js";
import { outputsTab } from "./outputs.js";
import { callout, pageHeading, statusBadge, toneOf } from "./parts.js";
import { resourcesTab } from "./resources.js";
import { hooksCard, stackActions } from "./stack_actions.js";
import { stackHealth } from "./stack_health.js";
import { capitalised } from "./words.js";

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
  const [heading, trouble, hooks, log] = [h(".column"), h(".column"), h(".column"), eventLog(path)];
  const health = stackHealth(path, (dead) => {
    context.dead = dead;
    tab.markDead?.();
  });
  const context = {
    caller,
    path,
    log,
    health,
    stack: null,
    dead: [],
    wake: () => following.wake(),
  };
  const checking = name === "map" ? null : health.follow(signal);
  const tab = TABS.get(name)(context);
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
    const mayChange = caller.may_write && stack.status !== "DELETE_COMPLETE";
    fill(heading, stackHeading(stack, mayChange && stackActions(stack, trouble, context.wake)));
    fill(trouble);
  });
  const drawHooks = whenChanged((waiting) => fill(hooks, hooksCard(waiting, context, trouble)));
  const cameByTab = document.activeElement.closest(".tabs");
  let [revision, renewed] = [null, 0];

  const following = live(signal, 0.5, async (place) => {
    const news = await log.readNews();
    const { stack } = news;
    // Only its id still finds a stack once it is deleted.
    if (stack.id !== id && !signal.aborted) {
      location.replace(`#${stackPath(stack.id)}/${name}`);
      return;
    }
    if (context.stack && stack.operation !== context.stack.operation) checking?.wake();
    context.stack = stack;
    const hasChanged = stack.revision !== revision || news.events.length > 0;
    if (hasChanged || Date.now() - renewed > RESTLESS_MILLISECONDS) {
      if (hasChanged || tab.restless) await tab.renew();
      drawHooks(stack.status.endsWith("IN_PROGRESS") ? (await get(`${path}/hooks`)).hooks : []);
      [revision, renewed] = [stack.revision, Date.now()];
    }
    if (signal.aborted) return;
    drawHeading({ ...stack, revision: null });
    log.add(news);
    if (heading.parentNode) return;
    fill(place, heading, trouble, health.element, hooks, tabs, tab.element);
    if (cameByTab) tabs.querySelector("[aria-current=page]").focus();
  });
  return following.element;
}

function stackHeading(stack, actions) {
  const tone = toneOf(stack.status);
  return [
    pageHeading({
      above: h("a", { href: "#/stacks", "data-id": "back" }, "Stacks"),
      title: stack.name,
      beside: h("span", { role: "status" }, statusBadge(stack.status)),
      text: stack.description,
      actions,
    }),
    stack.status_reason &&
      callout(["bad", "warn"].includes(tone) ? tone : "plain", stack.status_reason),
  ];
}

function mapTab({ caller, path, log, health, wake }) {
  const map = mapView({
    title: "Placement",
    hasNotice: false,
    actions: caller.is_admin ? (place) => placeActions(place, wake) : undefined,
    explain: caller.is_admin ? (server) => explanation(path, server.address) : undefined,
  });
  const show = whenChanged((picture) => (map.show(picture), health.show(picture)));
  return {
    element: [map.element, log.card("Latest events", 8)],
    restless: true,
    renew: async () => show((await get(`${path}/map`)).map),
  };
}
