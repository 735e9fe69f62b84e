// Keeps drafts for as long as the tab lives. A template or a file may hold a secret, so they are
// stored only encrypted, with a key that the server gives to nobody but their author.

import { get } from "./api.js";
import { fromBase64, toBase64 } from "./bytes.js";

const NONCE_BYTES = 12;
/** By place. These are whole, so hidden values outlive all but a reload. */
const inMemory = new Map();
const unstored = new Set();
let author = null;

addEventListener("beforeunload", (event) => unstored.size && event.preventDefault());

/** The place of the caller's one draft of the stack with this id, or of a new one. */
export async function shelfFor(caller, id) {
  const { key: secret } = await get("/drafts/key");
  if (secret !== author) [inMemory, unstored].forEach((drafts) => drafts.clear());
  author = secret;
  const place = `hotseat.draft ${caller.user} ${caller.project} ${id ?? "new"}`;
  // A page that came by plain HTTP from another machine cannot encrypt.
  const uses = ["encrypt", "decrypt"];
  const key = await crypto.subtle?.importKey("raw", fromBase64(secret), "AES-GCM", false, uses);
  let turn = 0;

  function discard() {
    turn++;
    inMemory.delete(place);
    unstored.delete(place);
    sessionStorage.removeItem(place);
  }

  return {
    discard,

    /** The draft in memory, or else `blank` with what was stored. Null if there is neither. */
    async take(blank) {
      if (inMemory.has(place)) return inMemory.get(place);
      const stored = await decrypted(key, sessionStorage.getItem(place)).catch(() => null);
      return stored && blank.restore(JSON.parse(stored));
    },

    /** Whether it will outlive a reload. */
    async put(draft) {
      const own = ++turn;
      inMemory.set(place, draft);
      try {
        const stored = await encrypted(key, JSON.stringify(draft));
        if (own === turn) sessionStorage.setItem(place, stored);
        unstored.delete(place);
      } catch {
        sessionStorage.removeItem(place); // An older one would pass for this.
        unstored.add(place);
      }
      return !unstored.has(place);
    },
  };
}

async function encrypted(key, text) {
  const iv = crypto.getRandomValues(new Uint8Array(NONCE_BYTES));
  const plain = new TextEncoder().encode(text);
  const sealed = await crypto.subtle.encrypt({ name: "AES-GCM", iv }, key, plain);
  return `${toBase64(iv)} ${toBase64(new Uint8Array(sealed))}`;
}

async function decrypted(key, stored) {
  const [iv, sealed] = stored.split(" ").map(fromBase64);
  const plain = await crypto.subtle.decrypt({ name: "AES-GCM", iv }, key, sealed);
  return new TextDecoder().decode(plain);
}
