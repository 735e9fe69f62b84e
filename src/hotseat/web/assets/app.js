// The live page: signs in, and shows the view that the address names.

import { dropToken, get, hasToken, keepToken, session } from "./api.js";
import { cloudPage } from "./cloud.js";
import { composerPage } from "./composer.js";
import { fill, h } from "./dom.js";
import { topBar } from "./frame.js";
import { staleWarning } from "./live.js";
import { operationsTray } from "./operations.js";
import { button, empty, failure, loading } from "./parts.js";
import { projectsPage, signInPage } from "./sign_in.js";
import { stackPage } from "./stack.js";
import { stacksPage } from "./stacks.js";

const nav = h("nav.grows", { "aria-label": "Main" });
const account = h(".row.unwrapped");
const main = h("main.column", { tabindex: -1 }, loading());
let caller = null;
let shown = new AbortController();

/** Ends the view that is shown, and gives the signal that ends the next. */
function leave() {
  shown.abort();
  shown = new AbortController();
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  return shown.signal;
}

function route() {
  const [section, ...rest] = location.hash.split("/").slice(1);
  const visit = { caller, signal: leave() };
  const link = (name, label, isHere) =>
    h("a", { href: `#/${name}`, "aria-current": isHere && "page" }, label);
  fill(
    nav,
    link("stacks", "Stacks", section !== "cloud"),
    caller.is_admin && link("cloud", "Cloud", section === "cloud"),
  );
  document.title = "hotseat";
  const wasOnTab = document.activeElement.closest(".tabs");
  fill(main, operationsTray(visit), page(visit, section || "stacks", ...rest));
  if (!wasOnTab) main.focus({ preventScroll: true });
  scrollTo(0, 0);
}

function page(visit, section, stack, tab) {
  if (section === "cloud") return cloudPage(visit, stack, tab);
  if (section === "projects") return projectsPage(enterProject);
  if (section === "new") return composerPage(visit);
  if (section !== "stacks")
    return empty("There is no such page", "", h("a", { href: "#/" }, "Stacks"));
  if (!stack) return stacksPage(visit);
  return tab === "update" ? composerPage(visit, stack) : stackPage(visit, stack, tab);
}

async function start() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token) {
    keepToken(token);
    history.replaceState(null, "", "#/stacks");
  }
  const hadToken = hasToken();
  try {
    caller = await get("/caller");
  } catch (error) {
    if (error.status === 403) signIn(error.message);
    else if (error.status !== 401) fill(main, failure(error, start));
    else if (!hadToken) signIn();
    return;
  }
  const who = `${caller.user} · ${caller.project_name}`;
  fill(
    account,
    caller.by_keystone
      ? h("a.note.who", { href: "#/projects", title: "Choose another project" }, who)
      : h("span.note.who", who),
    hadToken && button("Sign out", () => signIn(), "quiet"),
  );
  route();
}

function enter(token) {
  keepToken(token);
  return start();
}

function enterProject(token) {
  history.replaceState(null, "", "#/stacks");
  return enter(token);
}

/** The address stays, so signing in leads back to the same view, and to its draft. */
function signIn(complaint) {
  caller = null;
  leave();
  dropToken();
  document.title = "Sign in · hotseat";
  fill(nav);
  fill(account);
  fill(main, signInPage(enter, complaint));
}

session.addEventListener("refused", () =>
  signIn(
    caller ? "Your token has run out. Any draft is kept." : "That token is wrong, or has expired.",
  ),
);
addEventListener("hashchange", () =>
  caller && !location.hash.startsWith("#token=") ? route() : start(),
);
document.body.append(topBar(nav, account), staleWarning, main);
start();
