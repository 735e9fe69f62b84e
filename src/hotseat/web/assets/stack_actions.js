// What can be done to a stack as a whole, and to a resource that waits at a hook.

import { get, post, remove, stackPath } from "./api.js";
import { actionLabel } from "./changes.js";
import { actionButton, confirm } from "./dialog.js";
import { h } from "./dom.js";
import { awaited, button, card, table } from "./parts.js";
import { count, lastPart } from "./words.js";

/** The buttons that the stack's status allows. `trouble` says why one failed. */
export function stackActions(stack, trouble, wake) {
  const [path, [verb, state]] = [stackPath(stack.id), stack.status.split("_")];
  const begin = (what, body) => post(`${path}/${what}`, body).then(wake);
  const isPaused = verb === "SUSPEND" || (verb === "RESUME" && state !== "COMPLETE");
  const maySuspend = isPaused ? state === "FAILED" : state === "COMPLETE";
  const isBusy = stack.status.endsWith("IN_PROGRESS");
  return [
    isBusy && button("Cancel…", () => askToCancel(stack, verb, begin)),
    isPaused && !isBusy && actionButton("Resume", "primary", trouble, () => begin("resume")),
    maySuspend && button("Suspend", () => askToSuspend(stack, begin)),
    h("a.button", { href: `#${path}/update`, "data-id": "update" }, "Update"),
    button("Delete", () => askToDelete(stack, wake), "wary"),
  ];
}

export function hooksCard(hooks, { caller, path, wake }, trouble) {
  function goOn(address) {
    const clear = () => post(`${path}/hooks`, { address }).then(wake);
    const element = actionButton("Continue", "", trouble, clear);
    element.ariaLabel = element.dataset.id = `Continue ${address}`;
    return element;
  }
  const cells = ({ address, hook }) => [
    [h("span.name", address), h("span.note", ` waits at ${hook}`)],
    caller.may_write && goOn(address),
  ];
  return hooks.length > 0 && card("Paused at a hook", h(".hooks", table(null, hooks, cells)));
}

function askToCancel({ name }, verb, begin) {
  const mayUndo = verb === "CREATE" || verb === "UPDATE";
  const rollback = h("input", { type: "checkbox", checked: verb === "UPDATE" });
  const undoing =
    verb === "CREATE" ? "delete what it has built" : "undo the update, unless it is a scaling";
  confirm({
    title: `Cancel what ${name} is doing?`,
    label: "Stop it",
    body: [
      h("p", "It stops where it is. Without a rollback, the stack is left as failed."),
      mayUndo && h("label.row.unwrapped", rollback, `Roll back: ${undoing}`),
    ],
    act: () => begin("cancel", { rollback: rollback.checked }),
  });
}

function askToSuspend({ name }, begin) {
  confirm({
    title: `Suspend ${name}?`,
    label: "Suspend stack",
    body: h("p", "Its servers stop serving until it is resumed. They keep their hosts and disks."),
    act: () => begin("suspend"),
  });
}

function askToDelete(stack, wake) {
  const path = stackPath(stack.id);
  const cells = ({ address, type, retained }) => [
    retained ? h("span.note", "Stays in the cloud") : actionLabel("delete"),
    h("span.name", address),
    h("span.type", lastPart(type)),
  ];
  confirm({
    title: `Delete ${stack.name}?`,
    label: "Delete stack",
    body: awaited(async () => {
      const { resources } = await get(path);
      const going = resources.filter((resource) => !resource.retained);
      return [
        h("p", `This deletes ${count(going.length, "resource")}, and cannot be undone.`),
        resources.length > 0 && card(null, table(["Action", "Resource", "Type"], resources, cells)),
      ];
    }),
    act: () => remove(path).then(wake),
  });
}
