// A group's size over time: a step for each size, as wide as it lasted but never too thin to read.

import { h } from "./dom.js";
import { duration, moment, number } from "./words.js";

const MOST_STEPS = 10;
const FARTHEST_BOUND = 4;

/** Each size, with when it began and for how many milliseconds it lasted. */
export function stepsOf(history) {
  const times = [...history.map(({ time }) => Date.parse(time)), Date.now()];
  return history.map(({ size }, at) => ({
    size,
    began: times[at],
    lasted: Math.max(times[at + 1] - times[at], 0),
  }));
}

export function sizeChart({ history, min_size: least, max_size: most }) {
  const steps = stepsOf(history).slice(-MOST_STEPS);
  const sizes = steps.map(({ size }) => size);
  const highest = Math.max(...sizes, 1);
  const bounds = Object.entries({ min: least, max: most }).filter(
    ([, size]) => size && size <= FARTHEST_BOUND * highest,
  );
  const top = Math.max(highest, ...bounds.map(([, size]) => size));
  const height = (size) => `${(100 * size) / top}%`;
  const step = ({ size, began, lasted }) =>
    h(
      ".step",
      {
        title: `${number(size)} from ${moment(began)}, for ${duration(lasted)}`,
        style: { height: height(size), "flex-grow": lasted + 1 },
      },
      h("b", number(size)),
    );
  const bound = ([name, size]) =>
    h(".bound", { class: name, style: { bottom: height(size) } }, h("span", `${name} ${size}`));
  return h(
    "figure.sizes",
    h(
      ".steps",
      { role: "img", "aria-label": `Sizes over time: ${sizes.join(", ")}` },
      bounds.map(bound),
      steps.map(step),
    ),
    h(
      "figcaption.row",
      h("time.grows", moment(steps[0].began)),
      h("time", `now, ${moment(Date.now())}`),
    ),
  );
}
