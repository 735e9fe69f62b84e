// Makes many buttons one stop of the Tab key. The arrow keys, Home and End move among them.

const MOVES = new Map([
  ["ArrowLeft", (all, from) => all[all.indexOf(from) - 1]],
  ["ArrowRight", (all, from) => all[all.indexOf(from) + 1]],
  ["ArrowUp", (all, from) => nearest(all, from, -1)],
  ["ArrowDown", (all, from) => nearest(all, from, 1)],
  ["Home", (all) => all[0]],
  ["End", (all) => all.at(-1)],
]);

export function toolbar(label, element) {
  const all = [...element.querySelectorAll("button")];
  if (!all.length) return element;
  let stop = element.querySelector("[aria-pressed=true]") ?? all[0];
  for (const button of all) button.tabIndex = button === stop ? 0 : -1;
  element.addEventListener("focusin", ({ target }) => {
    stop.tabIndex = -1;
    stop = target;
    stop.tabIndex = 0;
  });
  element.addEventListener("keydown", (event) => {
    if (!MOVES.has(event.key) || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    MOVES.get(event.key)(all, stop)?.focus();
  });
  return Object.assign(element, { role: "toolbar", ariaLabel: label });
}

/** Above for -1 and below for 1. To stay in a column matters more than to be near. */
function nearest(all, from, direction) {
  const here = from.getBoundingClientRect();
  let [best, least] = [null, Infinity];
  for (const button of all) {
    const { top, left } = button.getBoundingClientRect();
    const ahead = direction * (top - here.top);
    const distance = ahead + 3 * Math.abs(left - here.left);
    if (ahead > here.height / 2 && distance < least) [best, least] = [button, distance];
  }
  return best;
}
