// One operation on the cloud: how far it is, and what an admin can do about it.

import { actionButton, confirm, openDialog } from "./dialog.js";
import { fill, h } from "./dom.js";
import { whenChanged } from "./live.js";
import { onOperations, steer } from "./operation_feed.js";
import { STATES, headwayOf, hostList, sentencesOf, titleOf, waveOf } from "./operation_words.js";
import { badge, button, meter, withCode } from "./parts.js";
import { count, moment } from "./words.js";

/** `planAgain(operation)` plans what a failed one has left. Each part is drawn as it changes. */
export function operationRow(planAgain) {
  const [heading, headway] = [h(".row", { role: "status" }), h(".headway")];
  const [actions, trouble] = [h(".row.steering"), h(".column.trouble")];
  const element = h(".operation", h(".grows", heading, headway), actions, trouble);

  const drawState = whenChanged((_, operation) => {
    const by = `${operation.user}, ${moment(operation.began_at)}`;
    const [tone, name] = STATES[operation.state];
    element.className = `operation ${tone}`;
    fill(heading, h("strong", titleOf(operation)), badge(tone, name), h("span.note.by", by));
    fill(trouble);
    fill(actions, actionsOn(operation, trouble, planAgain));
  });
  const drawHeadway = whenChanged(([[share, said], sentences]) =>
    fill(
      headway,
      said && h(".row", meter([share]), h("span", said)),
      sentences.map((sentence) => h("p.note", withCode(sentence))),
    ),
  );
  function show(operation) {
    drawState([operation.state, operation.awaited], operation);
    drawHeadway([headwayOf(operation), sentencesOf(operation)]);
  }
  return { element, show };
}

/** The row of one operation, for as long as it is on the page. */
export function followedRow(id, planAgain, afterChange) {
  const [row, gone] = [operationRow(planAgain), new AbortController()];
  const [doubt, tell] = [h("p.doubt"), whenChanged(afterChange)];
  const place = h(".card", doubt, row.element);
  let wasShown = false;
  onOperations(gone.signal, (operations, doubted) => {
    const operation = operations.find((one) => one.id === id);
    if (wasShown && !place.isConnected) return gone.abort();
    if (!operation) return fill(row.element, "It has been dismissed.");
    wasShown = true;
    fill(doubt, doubted);
    row.show(operation);
    tell([operation.state, operation.moved]);
  });
  return place;
}

function actionsOn(operation, trouble, planAgain) {
  const { id, kind, state } = operation;
  const act = (label, look, how) => actionButton(label, look, trouble, () => steer(how, { id }));
  const giveUp = button("Give up…", () => askToGiveUp(operation), "quiet");
  const dismiss = act("Dismiss", "quiet", "dismiss");
  const again = button(kind === "maintenance" ? "Plan the rest" : "Plan again", () =>
    planAgain(operation),
  );
  const watch =
    kind === "maintenance" && h("a.button.quiet.watch", { href: "#/cloud/maintenance" }, "Watch");
  return {
    running: [watch, act("Pause", "", "pause")],
    pausing: [watch],
    waiting: [watch, giveUp, button("Done…", () => askIfDone(operation), "primary")],
    paused: [watch, giveUp, act("Go on", "primary", "go-on")],
    interrupted: [watch, giveUp, act("Go on", "primary", "go-on")],
    failed: [dismiss, again],
    incomplete: [dismiss, again],
    done: [dismiss],
  }[state];
}

function askIfDone(operation) {
  const { id, awaited, waves } = operation;
  const wave = waveOf(operation) + 1;
  openDialog(`Is wave ${wave} done?`, ({ close, offer }) => {
    const trouble = h(".column");
    const goOn = () => steer("go-on", { id, done: awaited }).then(close);
    offer(actionButton(`Enable ${count(awaited.length, "host")}`, "primary", trouble, goOn));
    const next = wave < waves.length ? "The next wave then begins." : "This is the last wave.";
    return [
      trouble,
      h(
        "p",
        "Each of these hosts is enabled as soon as it is up, unless someone else has disabled it. ",
        next,
      ),
      h("p.name", hostList(awaited)),
    ];
  });
}

function askToGiveUp(operation) {
  confirm({
    title: `Give up: ${titleOf(operation)}`,
    body: [
      h("p", "Nothing is taken back, and the rest is not done."),
      operation.kind !== "rebalance" &&
        h(
          "p",
          "Hosts that it holds disabled stay so, until ",
          operation.kind === "maintenance" && "another maintenance takes them up, or ",
          h("code", "hotseat cloud enable"),
          ".",
        ),
      h("p.name", hostList(operation.awaited)),
    ],
    label: "Give up",
    act: () => steer("dismiss", { id: operation.id }),
  });
}
