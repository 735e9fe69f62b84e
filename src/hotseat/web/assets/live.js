// Keeps a view up to date for as long as it is shown.

import { fill, h } from "./dom.js";
import { callout, failure, loading } from "./parts.js";

/**
 * Calls `renew(place)` now and then every so many seconds, until `signal` aborts. A failure leaves
 * what was drawn, with a warning above it. `wake()` cuts the wait short.
 */
export function live(signal, seconds, renew) {
  const [trouble, place] = [h(".column"), h(".column", loading())];
  let [hasDrawn, told, wake] = [false, null, () => {}];

  async function attempt() {
    try {
      await renew(place);
      [hasDrawn, told] = [true, null];
      fill(trouble);
    } catch (error) {
      if (told === error.message) return;
      told = error.message;
      if (!hasDrawn) fill(place);
      const stale = callout("warn", "This may be out of date", h("p", `${told} Trying again…`));
      fill(trouble, hasDrawn ? h("", { role: "alert" }, stale) : failure(error, () => wake()));
    }
  }

  (async () => {
    while (!signal.aborted) {
      const began = performance.now();
      if (!document.hidden || !hasDrawn) await attempt();
      // What is slow to get is asked for less often.
      const pause = Math.max(seconds * 1000, 2 * (performance.now() - began));
      await new Promise((resolve) => setTimeout((wake = resolve), pause));
    }
  })();
  return { element: h(".column", trouble, place), wake: () => wake() };
}

/** Calls `draw` only with what differs from the last time, so a selection of text survives. */
export function whenChanged(draw) {
  let last;
  return (value, ...rest) => {
    const text = JSON.stringify(value);
    if (text !== last) draw(value, ...rest);
    last = text;
  };
}
