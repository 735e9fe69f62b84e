// Tells an editor what has become of the stack that it edits.

import { get, stackPath } from "./api.js";

/** Null once the stack is deleted. */
export const sourceOf = (id) => get(`${stackPath(id)}/source`).catch(nullIfGone);

/** Likewise. It is cheap enough to be polled. */
export async function headingOf(id) {
  const page = await get(`${stackPath(id)}/events`, { last: 1 }).catch(nullIfGone);
  return page && page.stack.status !== "DELETE_COMPLETE" ? page.stack : null;
}

function nullIfGone(error) {
  if (error.status !== 404) throw error;
  return null;
}
