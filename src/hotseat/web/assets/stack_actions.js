// What can be done to a stack as a whole, and to a resource that waits at a hook.

import { get, post, remove, stackPath } from "./api.js";
import { actionLabel } from "./changes.js";
import { actionButton, openDialog } from "./dialog.js";
import { fill, h } from "./dom.js";
import { awaited, button, card, statusBadge, table } from "./parts.js";
import { isSuspended, resumeButton } from "./suspension.js";
import { count, lastPart } from "./words.js";

const isBusy = ({ status }) => status.endsWith("IN_PROGRESS");
const maySuspend = (stack) =>
  stack.status !== "DELETE_COMPLETE" &&
  stack.status.endsWith(isSuspended(stack) ? "FAILED" : "COMPLETE");

/** The buttons that the stack's status allows. `trouble` says why one failed. */
export function stackActions(stack, trouble, wake) {
  const [path, { name }] = [stackPath(stack.id), stack];
  const ask = (title, question, shown) => () => askAbout(path, { title, question, shown, wake });
  return [
    isBusy(stack) && button("Cancel…", ask(`Cancel what ${name} is doing?`, cancelling, stack)),
    isSuspended(stack) && resumeButton(stack, trouble, wake),
    maySuspend(stack) && button("Suspend", ask(`Suspend ${name}?`, suspending, stack)),
    h("a.button", { href: `#${path}/update`, "data-id": "update" }, "Update"),
    button("Delete", ask(`Delete ${name}?`, deleting), "wary"),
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

/**
 * `question(stack, path)` gives a `body`, and a `label` and an `act` if there is anything to do.
 * It is asked of the stack as `shown`, or else as it is, and anew if the stack has changed.
 */
function askAbout(path, { title, question, shown, wake }) {
  openDialog(title, ({ close, offer }) => {
    const [trouble, place] = [h(".column"), h(".column")];

    async function draw(known) {
      const stack = known ?? (await get(path));
      const { body, label, act } = question(stack, path);
      const agree = () => act().then(() => (close(), wake()), askAnew);
      offer(act && actionButton(label, "danger", trouble, agree));
      return [h(".row", statusBadge(stack.status)), body];
    }

    function askAnew(error) {
      if ([404, 409].includes(error.status)) {
        offer();
        fill(place, awaited(draw));
      }
      throw error;
    }

    return [
      trouble,
      fill(
        place,
        awaited(() => draw(shown)),
      ),
    ];
  });
}

function cancelling(stack, path) {
  if (!isBusy(stack)) return { body: h("p", "There is nothing to cancel.") };
  const [verb] = stack.status.split("_");
  const mayUndo = verb === "CREATE" || verb === "UPDATE";
  const rollback = h("input", { type: "checkbox", checked: verb === "UPDATE" });
  const undoing =
    verb === "CREATE" ? "delete what it has built" : "undo the update, unless it is a scaling";
  return {
    label: "Stop it",
    body: [
      h("p", "It stops where it is. Without a rollback, the stack is left as failed."),
      mayUndo && h("label.row.unwrapped", rollback, `Roll back: ${undoing}`),
    ],
    act: () => post(`${path}/cancel`, { rollback: rollback.checked, operation: stack.operation }),
  };
}

function suspending(stack, path) {
  if (!maySuspend(stack)) return { body: h("p", "It cannot be suspended now.") };
  return {
    label: "Suspend stack",
    body: h("p", "Its servers stop serving until it is resumed. They keep their hosts and disks."),
    act: () => post(`${path}/suspend`, { operation: stack.operation }),
  };
}

function deleting(stack, path) {
  const { status, resources, contents } = stack;
  if (status === "DELETE_COMPLETE") return { body: h("p", "There is nothing left to delete.") };
  const going = count(resources.filter(({ retained }) => !retained).length, "resource");
  const more = isBusy(stack) ? " and whatever the operation in progress adds" : "";
  const cells = ({ address, type, retained }) => [
    retained ? h("span.note", "Stays in the cloud") : actionLabel("delete"),
    h("span.name", address),
    h("span.type", lastPart(type)),
  ];
  return {
    label: "Delete stack",
    body: [
      h("p", `This deletes ${going}${more}, and cannot be undone.`),
      resources.length > 0 &&
        card(null, h(".deletions", table(["Action", "Resource", "Type"], resources, cells))),
    ],
    act: () => remove(path, { contents }),
  };
}
