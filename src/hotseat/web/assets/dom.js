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

/** Replaces what an element holds. Focus and scrolling pass to whatever has the same `data-id`. */
export function fill(element, ...children) {
  const focused = element.contains(document.activeElement) && document.activeElement.dataset.id;
  const scrolled = [...element.querySelectorAll(".scrolls[data-id]")].map((box) => ({
    id: box.dataset.id,
    left: box.scrollLeft,
    top: box.scrollTop,
  }));
  element.replaceChildren(...nodes(children));
  for (const { id, ...position } of scrolled) marked(element, id)?.scrollTo(position);
  if (focused) marked(element, focused)?.focus({ preventScroll: true });
  return element;
}

export function marked(element, id) {
  return element.querySelector(`[data-id="${CSS.escape(id)}"]`);
}
