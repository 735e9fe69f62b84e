// Asks /hotseat/v1. The token goes in a header and never in a cookie, so no other origin can use it.

const KEY = "hotseat.token";
const TITLES = { 0: "No answer", 401: "Not signed in", 403: "Not allowed", 404: "Not found" };
/** A connection that has died never answers. What only reads can safely be asked again. */
const READ_MILLISECONDS = 120_000;

/** Fires `refused` when the token is no longer good. */
export const session = new EventTarget();

export class ApiError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
    this.title = TITLES[status] ?? (status < 500 ? "That cannot be done" : "The server failed");
  }
}

export const heldToken = () => sessionStorage.getItem(KEY);
export const hasToken = () => heldToken() !== null;
export const keepToken = (token) => sessionStorage.setItem(KEY, token);
export const dropToken = () => sessionStorage.removeItem(KEY);

const withQuery = (path, query) => (query ? `${path}?${new URLSearchParams(query)}` : path);

export const get = (path, query) => ask("GET", withQuery(path, query));
export const post = (path, body) => ask("POST", path, body);
export const remove = (path, query) => ask("DELETE", withQuery(path, query));
export const stackPath = (stack) => `/stacks/${encodeURIComponent(stack)}`;

async function ask(method, path, body) {
  const [token, headers] = [heldToken(), { "Content-Type": "application/json" }];
  // A header cannot hold every character, and a token that needs escaping is wrong anyway.
  if (token) headers["X-Auth-Token"] = token.replace(/[^!-~]/g, "?");
  const signal = method === "GET" ? AbortSignal.timeout(READ_MILLISECONDS) : null;
  const request = { method, headers, signal, body: JSON.stringify(body), cache: "no-store" };
  const reply = await fetch(`/hotseat/v1${path}`, request).catch(() => {
    throw new ApiError(0, "hotseat cannot be reached. Is it still running?");
  });
  const answer = await reply.json().catch(() => null);
  if (reply.ok && answer) return answer;
  // A late refusal of an earlier token says nothing of this one, nor does one of Keystone's.
  const isRefused = reply.status === 401 && token && token === heldToken() && path !== "/sign-in";
  if (isRefused) session.dispatchEvent(new Event("refused"));
  throw new ApiError(reply.status, answer?.error?.message ?? `The answer was ${reply.status}.`);
}
