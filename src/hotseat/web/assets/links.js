// Addresses that open the cloud's map with something chosen, such as `#/cloud/map/host=r1h1`.

import { h } from "./dom.js";

export const mapAddress = ({ kind, id }) =>
  kind ? `#/cloud/map/${new URLSearchParams({ [kind]: id })}` : "#/cloud/map";

/** `[kind, id]`, from the last part of such an address. */
export const choiceIn = (part) => [...new URLSearchParams(part)][0];

export function mapLink(kind, id, text = id) {
  return h("a.name", { href: mapAddress({ kind, id }) }, text);
}
