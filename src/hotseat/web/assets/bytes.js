// Bytes as Base64, and as text.

const CHUNK = 0x8000;
const MARKED = new Map([
  ["255,254", "utf-16le"],
  ["254,255", "utf-16be"],
]);
const texts = new WeakMap();

export function toBase64(bytes) {
  let text = "";
  for (let at = 0; at < bytes.length; at += CHUNK)
    text += String.fromCharCode(...bytes.subarray(at, at + CHUNK));
  return btoa(text);
}

export const fromBase64 = (text) => Uint8Array.from(atob(text), (one) => one.charCodeAt(0));

/** That of a file, whose `data` is in Base64. Null if it is no text. */
export function textOf(file) {
  if (!texts.has(file)) texts.set(file, decoded(fromBase64(file.data)));
  return texts.get(file);
}

/** The mark of UTF-8 stays in the text, as it does on the server. */
function decoded(bytes) {
  const encoding = MARKED.get(String(bytes.subarray(0, 2))) ?? "utf-8";
  try {
    return new TextDecoder(encoding, { fatal: true, ignoreBOM: encoding === "utf-8" }).decode(
      bytes,
    );
  } catch {
    return null;
  }
}
