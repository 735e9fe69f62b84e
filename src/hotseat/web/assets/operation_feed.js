// The cloud's operations as the service last told of them, for all the views that show one.

import { get, post } from "./api.js";

const PATH = "/cloud/operations";
const news = new EventTarget();
let [known, doubt, changes] = [[], null, 0];

/** Calls `listener(operations, doubt)` now, and after each request until `signal` aborts. */
export function onOperations(signal, listener) {
  news.addEventListener("told", () => listener(known, doubt), { signal });
  listener(known, doubt);
}

export async function renewOperations() {
  const before = changes;
  const { operations } = await get(PATH).catch((error) => {
    // With nothing to show, it is enough that the page says when the service does not answer.
    if (known.length) tell(known, `What is shown here may have changed. ${error.message}`);
    else if (error.status) tell(known, `Operations cannot be shown: ${error.message}`);
    throw error;
  });
  // A slow poll must not bring back what a button has changed meanwhile.
  if (changes === before) tell(operations, null);
}

export const begin = (ticket) => change(PATH, { ticket });
export const steer = (how, body) => change(`${PATH}/${how}`, body);

async function change(path, body) {
  const { operations } = await post(path, body);
  changes += 1;
  tell(operations, null);
}

function tell(...latest) {
  [known, doubt] = latest;
  news.dispatchEvent(new Event("told"));
}
