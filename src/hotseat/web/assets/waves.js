// The waves of a maintenance: as planned, one at a time on the map, and as they run.

import { fill, h } from "./dom.js";
import { mapView } from "./map.js";
import { movesTable, pictureAfter } from "./moves.js";
import { STATES, hostList, titleOf, waveOf } from "./operation_words.js";
import { badge, blindSpots, button, callout, card, table, withCode } from "./parts.js";
import { count, moment, number } from "./words.js";

const FEW_HOSTS = 12;

export function drawPlan(plan, offered, restart) {
  const { waves, since, done, runs_command: runsCommand } = plan;
  const work = runsCommand
    ? "On each emptied host, the service runs the command that its operator has configured."
    : "The service has no command for hosts, so it waits at each wave until you say it is done.";
  return [
    h(".row.bottom", h(".gist", h("h2", summaryOf(plan)), waves[0] && h("p.lead", work)), offered),
    since &&
      callout(
        "plain",
        `The run of ${moment(since)} has done ${count(done.length, "host")}`,
        h(
          "p",
          done.length ? `This plan is for the rest, without ${hostList(done, FEW_HOSTS)}.` : "",
        ),
        button("Begin anew", restart),
      ),
    blindSpots(plan.unseen),
    drawLeftOut(plan.left_out),
    waves.length > 0 && stepper(plan),
  ];
}

function summaryOf({ waves, fewest_waves: fewest }) {
  if (!waves.length) return "There is no wave to run";
  const [hosts, moves] = ["hosts", "moves"].map((key) => waves.flatMap((w) => w[key]).length);
  const bound = fewest === waves.length ? "the fewest possible" : `at least ${fewest} are needed`;
  const inWaves = `${count(waves.length, "wave")} (${bound})`;
  return `${count(hosts, "host")} in ${inWaves}, with ${count(moves, "move")}`;
}

function drawLeftOut(leftOut) {
  const cells = ({ host, reason, stuck }) => [
    h("span.name", host),
    [
      reason && h("p", withCode(reason)),
      stuck.map((one) => h("p", h("span.name", one.server), withCode(`: ${one.reason}`))),
    ],
  ];
  return (
    leftOut.length > 0 && [
      callout("warn", `This leaves out ${count(leftOut.length, "host")} that cannot be emptied`),
      card(null, table(["Left out", "Why"], leftOut, cells)),
    ]
  );
}

function stepper({ waves, projects, map: picture }) {
  const map = mapView({ title: "Once the wave is empty", wholeCloud: true });
  const [steps, below] = [h(".stepper", { role: "group", "aria-label": "Waves" }), h(".column")];

  function show(at) {
    const { hosts, moves } = waves[at];
    const step = (label, to) => {
      const element = button(label, () => waves[to] && show(to));
      element.ariaDisabled = waves[to] ? null : true;
      return element;
    };
    const title = `Wave ${number(at + 1)} of ${number(waves.length)}`;
    const size = `${count(hosts.length, "host")}, ${count(moves.length, "move")}`;
    fill(
      steps,
      h(
        ".grows",
        h("h2", title, h("span.hint", ` ${size}`)),
        h("p.note", hostList(hosts, FEW_HOSTS)),
      ),
      h(".row.unwrapped", step("Previous", at - 1), step("Next", at + 1)),
    );
    const made = waves.slice(0, at).flatMap((wave) => wave.moves);
    map.show(pictureAfter(picture, { made, shown: moves, closed: hosts }));
    fill(
      below,
      hosts.length > FEW_HOSTS &&
        card(`Hosts of wave ${at + 1}`, h("p.wave-hosts", hostList(hosts))),
      movesTable(`Moves of wave ${at + 1}`, moves, projects),
    );
  }

  show(0);
  return [card(null, steps), map.element, below];
}

export function drawRun(operation) {
  const present = waveOf(operation);
  const stateOf = (at) =>
    at === present
      ? STATES[operation.state]
      : at < present || present < 0
        ? STATES.done
        : ["plain", operation.state === "failed" ? "Not begun" : "To come"];
  const cells = ([at, hosts]) => [
    String(at + 1),
    badge(...stateOf(at)),
    hostList(hosts, at === present ? Infinity : FEW_HOSTS),
  ];
  const waves = [...operation.waves.entries()];
  return card(titleOf(operation), h(".waves", table(["Wave", "State", "Hosts"], waves, cells)));
}
