// Builds elements. Strings only ever become text nodes, so nobody's text can become markup.

const SVG = "http://www.w3.org/2000/svg";

/** `h("a.quiet", { href, onclick }, "text")`. The attributes may be left out. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  return furnish(document.createElement(tag || "div"), classes, rest);
}

export function svg(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  return furnish(document.createElementNS(SVG, tag), classes, rest);
}

function furnish(element, classes, rest) {
  const {
    class: more = [],
    style = {},
    ...attributes
  } = rest[0]?.constructor === Object ? rest.shift() : {};
  element.classList.add(...[classes, more].flat().filter(Boolean));
  // The content security policy forbids style attributes, but not this.
  for (const [name, value] of Object.entries(style)) element.style.setProperty(name, value);
  for (const [name, value] of Object.entries(attributes)) {
    if (value == null || (value === false && !name.startsWith("aria-"))) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value);
  }
  element.append(...nodes(rest));
  return element;
}

/** Children may be nested in lists, and `condition && child` leaves nothing behind. */
function nodes(children) {
  return children.flat(Infinity).filter(Boolean);
}

/** Replaces what an element holds. Focus passes to its like, and scrolling to the same `data-id`. */
export function fill(element, ...children) {
  const refocus = rememberFocus(element);
  const scrolled = [...element.querySelectorAll(".scrolls[data-id]")].map((box) => ({
    id: box.dataset.id,
    left: box.scrollLeft,
    top: box.scrollTop,
  }));
  element.replaceChildren(...nodes(children));
  for (const { id, ...position } of scrolled) marked(element, id)?.scrollTo(position);
  refocus();
  return element;
}

/**
 * Gives a function that puts the focus back, after what had it within `root` was drawn anew. Its
 * like has the same `data-id`, or else the same label. Among several, it has the same rank.
 */
export function rememberFocus(root) {
  const focused = document.activeElement;
  if (focused === root || !root.contains(focused)) return () => {};
  const sign = (one) => one.dataset.id ?? one.ariaLabel ?? one.textContent;
  const likes = () =>
    [...root.querySelectorAll(focused.localName)].filter((one) => sign(one) === sign(focused));
  const rank = likes().indexOf(focused);
  return () => {
    const found = root.contains(focused) ? [focused] : likes();
    (found[rank] ?? found[0])?.focus({ preventScroll: true });
  };
}

export function marked(element, id) {
  return element.querySelector(`[data-id="${CSS.escape(id)}"]`);
}
