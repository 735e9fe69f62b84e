// Bytes as Base64, and as text.

const CHUNK = 0x8000;
const MARKED = new Map([
  ["255,254", "utf-16le"],
  ["254,255", "utf-16be"],
]);

export function toBase64(bytes) {
  let text = "";
  for (let at = 0; at < bytes.length; at += CHUNK)
    text += String.fromCharCode(...bytes.subarray(at, at + CHUNK));
  return btoa(text);
}

export const fromBase64 = (text) => Uint8Array.from(atob(text), (one) => one.charCodeAt(0));

/** Null for what is no text. */
export function textOf(bytes) {
  const encoding = MARKED.get(String(bytes.subarray(0, 2))) ?? "utf-8";
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    return null;
  }
}
