// A modal dialog, and the button that carries out what it shows.

import { fill, h } from "./dom.js";
import { button, failure, glyph } from "./parts.js";

/** `draw(dialog)` gives the body. It may later `offer` buttons, or `close` the dialog. */
export function openDialog(title, draw, kind) {
  const close = () => element.close();
  const [body, offered] = [h(".dialog-body.column"), h(".row")];
  const dismiss = button("Close", close);
  dismiss.autofocus = true;
  const element = h(
    "dialog",
    { class: kind, "aria-label": title, onclose: () => element.remove() },
    h("header", h("h2", title)),
    body,
    h("footer.row", dismiss, offered),
  );
  fill(body, draw({ close, offer: (...buttons) => fill(offered, buttons) }));
  document.body.append(element);
  element.showModal();
}

/** While `act` runs, it cannot be pressed again. If that fails, `trouble` says why. */
export function actionButton(label, kind, trouble, act) {
  const element = button(
    label,
    async () => {
      if (element.ariaDisabled) return;
      element.ariaDisabled = true;
      fill(element, glyph("busy"), label);
      fill(trouble);
      try {
        await act();
      } catch (error) {
        fill(trouble, failure(error)).scrollIntoView({ block: "nearest" });
      }
      element.ariaDisabled = null;
      fill(element, label);
    },
    kind,
  );
  return element;
}

/** Shows `body`, and calls `act` only if the user agrees. */
export function confirm({ title, body, label, act }) {
  openDialog(title, ({ close, offer }) => {
    const trouble = h(".column");
    offer(actionButton(label, "danger", trouble, () => act().then(close)));
    return [trouble, body];
  });
}
