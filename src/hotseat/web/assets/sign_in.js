// Signing in, and choosing a project. A password goes to the server once, and is kept nowhere.

import { get, heldToken, post } from "./api.js";
import { fill, h } from "./dom.js";
import { awaited, button, empty, failure, field, glyph } from "./parts.js";
import { naturally } from "./words.js";

const input = (name, more) =>
  h("input", { name, required: true, spellcheck: "false", autocomplete: "off", ...more });
const secret = (name, more) => input(name, { type: "password", ...more });

/** Each gives its fields, and the request for what they hold. */
const WAYS = {
  Password: {
    fields: () => [
      field("User name", input("user", { autocomplete: "username", autocapitalize: "off" })),
      field("Password", secret("password", { autocomplete: "current-password" })),
      field("Domain", input("domain", { value: "Default" })),
    ],
    request: ({ user, password, domain }) => ({
      password: { user: user.trim(), password, domain: domain.trim() },
    }),
  },
  "Application credential": {
    fields: () => [field("Credential ID", input("id")), field("Secret", secret("secret"))],
    request: ({ id, secret }) => ({ application_credential: { id: id.trim(), secret } }),
  },
  Token: {
    fields: (isKeystones) => [
      field("Token", secret("token")),
      isKeystones
        ? h("p.note", "Paste one from ", h("code", "openstack token issue"), ".")
        : h("p.note", "It is in the file ", h("code", "token"), " in hotseat's home."),
    ],
  },
};

let lastWay = "Password";

/** `enter(token)` is called with a token that is for a project. */
export function signInPage(enter, complaint) {
  return awaited(async () => {
    const { keystone } = await get("/sign-in");
    const [card, trouble] = [h(".card.sign-in.column"), h(".column")];
    const tell = ({ message }) => fill(trouble, failure({ title: "Not signed in", message }));

    async function signIn(way, values) {
      if (!way.request) return enter(values.token.trim());
      const { token, project, projects } = await post("/sign-in", way.request(values));
      if (project) return enter(token);
      if (projects.length === 1) return enter(await tokenFor(token, projects[0]));
      fill(
        card,
        projectChoice(token, projects, enter),
        button("Back", () => show("Password"), "quiet"),
      );
      card.querySelector("button").focus();
    }

    function show(name) {
      lastWay = name;
      fill(trouble);
      const form = formOf(WAYS[name].fields(keystone), (values) => {
        fill(trouble);
        return signIn(WAYS[name], values).catch(tell);
      });
      fill(card, h("h1", "Sign in"), keystone && waySwitch(name, show), trouble, form);
      requestAnimationFrame(() => card.contains(document.activeElement) || form[0].focus());
    }

    show(keystone ? lastWay : "Token");
    if (complaint) tell({ message: complaint });
    return card;
  });
}

/** For someone who is signed in already. */
export function projectsPage(enter) {
  return awaited(async () => {
    const { projects } = await get("/projects");
    return h(".card.sign-in.column", projectChoice(heldToken(), projects, enter));
  });
}

function waySwitch(chosen, choose) {
  const one = (name) => {
    const attributes = { "aria-pressed": name === chosen, "data-id": name };
    return h("button", { type: "button", ...attributes, onclick: () => choose(name) }, name);
  };
  return h(".segmented", Object.keys(WAYS).map(one));
}

function formOf(fields, send) {
  const submit = h("button.button.primary", "Sign in");
  async function onsubmit(event) {
    event.preventDefault();
    if (submit.ariaDisabled) return;
    fill(submit, glyph("busy"), "Sign in").ariaDisabled = true;
    await send(Object.fromEntries(new FormData(event.target)));
    fill(submit, "Sign in").ariaDisabled = null;
  }
  return h("form.column", { onsubmit }, fields, submit);
}

function projectChoice(token, projects, enter) {
  if (!projects.length) return empty("No project", "Keystone gives this user no role in any.");
  const trouble = h(".column");
  const refusal = { title: "Keystone refuses that", message: "Sign in again, with a password." };
  const tell = (error) => fill(trouble, failure(error.status === 401 ? refusal : error));
  const choose = (project) => tokenFor(token, project).then(enter, tell);
  const sorted = projects.toSorted((a, b) => naturally(a.name, b.name));
  return [
    h("h1", "Choose a project"),
    trouble,
    h(
      ".projects",
      sorted.map((project) => button(project.name, () => choose(project))),
    ),
  ];
}

const tokenFor = async (token, { id }) => (await post("/sign-in", { token, project: id })).token;
