// Keeps a view up to date for as long as it is shown, and says so when it cannot.

import { fill, h } from "./dom.js";
import { callout, failure, loading } from "./parts.js";

const OVERDUE_SECONDS = 5;
const LONGEST_REST_MILLISECONDS = 5000;
/** Why each view that is out of date is so. */
const doubts = new Map();

/** The one warning of the page, which stays in view. */
export const staleWarning = h(".stale");

const drawWarning = whenChanged((why) => {
  const said = why && callout("warn", "This may be out of date", h("p", why));
  fill(staleWarning, why && h("", { role: "alert" }, said));
});

function doubt(view, why) {
  if (why) doubts.set(view, why);
  else doubts.delete(view);
  drawWarning([...doubts.values()][0] ?? "");
}

/**
 * Calls `renew(place)` now and then every so many seconds, until `signal` aborts. A failure or a
 * silence leaves what was drawn, under a warning. `wake()` cuts the wait short.
 */
export function live(signal, seconds, renew) {
  const [trouble, place] = [h(".column"), h(".column", loading())];
  const warn = (why) => doubt(place, !signal.aborted && why);
  const drawFailure = whenChanged((_, error) =>
    fill(trouble, error && failure(error, () => wake())),
  );
  let [hasDrawn, wake] = [false, null];

  async function attempt() {
    const overdue = setTimeout(warn, OVERDUE_SECONDS * 1000, "hotseat is not answering. Waiting…");
    try {
      await renew(place);
      hasDrawn = true;
      drawFailure(null);
      warn(null);
    } catch (error) {
      warn(hasDrawn && `${error.message} Trying again…`);
      if (hasDrawn) return;
      fill(place);
      drawFailure(error.message, error);
    } finally {
      clearTimeout(overdue);
    }
  }

  (async () => {
    while (!signal.aborted) {
      // Made first, so that a wake during the attempt is not lost.
      const [woken, began] = [new Promise((resolve) => (wake = resolve)), performance.now()];
      if (!document.hidden || !hasDrawn) await attempt();
      // What is slow to get is asked for less often. After a silence, the answer is old already.
      const took = performance.now() - began;
      const rest =
        took > OVERDUE_SECONDS * 1000 ? 0 : Math.min(2 * took, LONGEST_REST_MILLISECONDS);
      setTimeout(wake, Math.max(seconds * 1000, rest));
      await woken;
    }
  })();
  signal.addEventListener("abort", () => warn(null));
  document.addEventListener("visibilitychange", () => wake(), { signal });
  addEventListener("online", () => wake(), { signal });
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
