// What is said of an operation on the cloud.

import { capitalised, count, moment, naturally, number, some } from "./words.js";

/** For each state, its tone and its name. */
export const STATES = {
  running: ["busy", "Running"],
  pausing: ["busy", "Pausing"],
  paused: ["warn", "Paused"],
  waiting: ["warn", "Waiting for you"],
  interrupted: ["bad", "Interrupted"],
  failed: ["bad", "Failed"],
  incomplete: ["warn", "Done in part"],
  done: ["good", "Done"],
};
const LEVEL = /^(host|rack|cluster|zone):/;

export const placeName = (place) => place.replace(LEVEL, "$1 ");
export const hostList = (hosts, most = Infinity) => some(hosts.toSorted(naturally), most);
export const isAtWork = ({ state }) => STATES[state][0] === "busy";

export function titleOf({ kind, places }) {
  return `${capitalised(kind)} of ${places.length ? some(places.map(placeName)) : "the cloud"}`;
}

/** Such as `2 operations: 1 running, 1 done`. */
export function tallyOf(operations) {
  const byState = Map.groupBy(operations, ({ state }) => STATES[state][1].toLowerCase());
  const states = [...byState].map(([state, all]) => `${number(all.length)} ${state}`);
  return `${count(operations.length, "operation")}: ${states.join(", ")}`;
}

/** The index of the first wave that is not done, or -1. */
export function waveOf({ waves, done }) {
  const isDone = new Set(done);
  return waves.findIndex((hosts) => hosts.some((host) => !isDone.has(host)));
}

/** How far it is, from 0 to 1 and in words. */
export function headwayOf(operation) {
  const { waves, moved, move_count: moveCount, state } = operation;
  const [hosts, isDone, wave] = [waves.flat(), new Set(operation.done), waveOf(operation)];
  const done = hosts.filter((host) => isDone.has(host)).length;
  const partOf = (part, all, noun) => (part < all ? `${number(part)} of ` : "") + count(all, noun);
  const said = [
    wave >= 0 && `Wave ${wave + 1} of ${waves.length}`,
    hosts.length > 0 && `${partOf(done, hosts.length, "host")} done`,
    moveCount > 0 && `Made ${partOf(moved, moveCount, "move")}`,
  ];
  const share = state === "done" ? 1 : (moved + done) / (moveCount + hosts.length || 1);
  return [Math.min(share, 1), said.filter(Boolean).join(" · ")];
}

/** What it waits for, or why it has stopped, and what that leaves behind. */
export function sentencesOf({ kind, state, reason, waits, awaited, seen_at: seen }) {
  const [when, isMaintenance] = [moment(seen), kind === "maintenance"];
  const said = {
    running: waits,
    pausing: ["It stops once what has begun is finished.", ...waits],
    waiting: [
      `Seen empty and disabled on ${when}, for you to work on: ${hostList(awaited, 8)}.`,
      reason && `But ${reason}.`,
    ],
    interrupted: [`Its service stopped in the middle of it, on ${when}.`],
  }[state] ?? [reason && `Why: ${reason}.`];
  const leftBehind = [
    kind === "evacuation" && state === "done" && "The hosts were seen to be empty.",
    kind === "evacuation" && "What it has disabled stays so, until `hotseat cloud enable`.",
    isMaintenance && state === "failed" && "A host whose work has not succeeded stays disabled.",
  ];
  const last = isAtWork({ state }) ? "" : leftBehind.filter(Boolean).join(" ");
  return [...said, last].filter(Boolean);
}
