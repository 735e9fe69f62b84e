// The bar at the top of every page, with the switch between light and dark.

import { h, svg } from "./dom.js";

const KEY = "hotseat.theme";

export function topBar(...items) {
  const slot = (y, kind) => svg("rect", { class: kind, x: 1, y, width: 14, height: 4, rx: 1 });
  const logo = svg(
    "svg.logo",
    { viewBox: "0 0 16 16", "aria-hidden": true },
    slot(1),
    slot(6, "hot"),
    slot(11),
  );
  return h("header.top", h("span.brand", logo, "hotseat"), items, themeSwitch());
}

function themeSwitch() {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)");
  root.dataset.theme = remembered() ?? "";
  function flip() {
    const isDark = root.dataset.theme ? root.dataset.theme === "dark" : system.matches;
    root.dataset.theme = isDark ? "light" : "dark";
    remembered(root.dataset.theme);
  }
  const label = "Switch between light and dark";
  return h(
    "button.icon",
    { type: "button", title: label, "aria-label": label, onclick: flip },
    svg(
      "svg",
      { viewBox: "0 0 16 16", "aria-hidden": true },
      svg("circle", { cx: 8, cy: 8, r: 6.25, fill: "none", stroke: "currentColor" }),
      svg("path", { d: "M8 2a6 6 0 0 1 0 12z", fill: "currentColor" }),
    ),
  );
}

/** A page that is shown as an attachment, in a sandbox, has no storage. */
function remembered(theme) {
  try {
    if (theme) localStorage.setItem(KEY, theme);
    return localStorage.getItem(KEY);
  } catch {
    return null;
  }
}
