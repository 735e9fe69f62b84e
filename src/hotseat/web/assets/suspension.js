// A suspended stack takes no update and no scaling, until it is resumed.

import { post, stackPath } from "./api.js";
import { actionButton, openDialog } from "./dialog.js";
import { h } from "./dom.js";
import { callout } from "./parts.js";

export const isSuspended = ({ status }) => /^(SUSPEND_|RESUME_(?!COMPLETE))/.test(status);

/** Nothing while the stack is busy. */
export function resumeButton({ id, status }, trouble, afterwards) {
  const resume = () => post(`${stackPath(id)}/resume`).then(afterwards);
  return !status.endsWith("IN_PROGRESS") && actionButton("Resume", "primary", trouble, resume);
}

export function suspensionNotice(stack, afterResume) {
  const trouble = h(".column");
  const state = stack.status === "RESUME_IN_PROGRESS" ? "being resumed" : "suspended";
  const why = h("p", "It can be updated or scaled once it has been resumed.");
  const resume = resumeButton(stack, trouble, afterResume);
  return [callout("warn", `${stack.name} is ${state}`, why, resume), trouble];
}

export function askToResume(title, stack, wake) {
  openDialog(title, ({ close }) => suspensionNotice(stack, () => (close(), wake())));
}
