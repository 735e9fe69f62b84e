// The live page: signs in, and shows the view that the address names.

import { dropToken, get, hasToken, keepToken, session } from "./api.js";
import { cloudPage } from "./cloud.js";
import { composerPage } from "./composer.js";
import { fill, h } from "./dom.js";
import { topBar } from "./frame.js";
import { operationsTray } from "./operations.js";
import { button, empty, failure, field, loading } from "./parts.js";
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
  try {
    caller = await get("/caller");
  } catch (error) {
    if (error.status === 403) signIn(error.message);
    else if (error.status !== 401) fill(main, failure(error, start));
    return;
  }
  fill(
    account,
    h("span.note.who", `${caller.user} · ${caller.project}`),
    hasToken() && button("Sign out", () => signIn(), "quiet"),
  );
  route();
}

function signIn(complaint) {
  caller = null;
  leave();
  dropToken();
  const input = h("input", { type: "password", required: true, autocomplete: "off" });
  function onsubmit(event) {
    event.preventDefault();
    keepToken(input.value.trim());
    start();
  }
  fill(nav);
  fill(account);
  fill(
    main,
    h(
      "form.card.sign-in.column",
      { onsubmit },
      h("h1", "Sign in"),
      h(
        "p.lead",
        "Paste the token from the file ",
        h("code", "token"),
        " in hotseat's home. Behind ",
        "Keystone, paste one from ",
        h("code", "openstack token issue"),
        ".",
      ),
      complaint && failure({ title: "Not signed in", message: complaint }),
      field("Token", input),
      h("button.button.primary", "Sign in"),
    ),
  );
  input.focus();
}

session.addEventListener("refused", () =>
  signIn(hasToken() && "That token is wrong, or has expired."),
);
addEventListener("hashchange", () =>
  caller && !location.hash.startsWith("#token=") ? route() : start(),
);
document.body.append(topBar(nav, account), main);
start();
