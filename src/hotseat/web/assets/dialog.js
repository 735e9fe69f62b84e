// A modal dialog, and the button that carries out what it shows.

import { fill, h, rememberFocus } from "./dom.js";
import { button, failure, glyph } from "./parts.js";

/**
 * `draw(dialog)` gives the body. It may `ask` something above that, and later `offer` buttons or
 * `close` the dialog.
 */
export function openDialog(title, draw, kind) {
  const [close, refocus] = [() => element.close(), rememberFocus(document.body)];
  const [body, offered] = [h(".dialog-body.column", { tabindex: 0 }), h(".row")];
  const dismiss = button("Close", close);
  const footer = h("footer.row", dismiss, offered);
  dismiss.autofocus = true;
  const element = h(
    "dialog",
    { class: kind, "aria-label": title, onclose, onclick },
    h("header", h("h2", title)),
    body,
    footer,
  );

  /** A link may lead to the very view that is behind the dialog. */
  function onclick({ target }) {
    if (target.closest("a[href^='#']")) close();
  }

  function onclose() {
    const isAstray = document.activeElement.matches("body") || element.matches(":focus-within");
    element.remove();
    // The browser cannot give the focus back to a button that a poll has drawn anew.
    if (isAstray) refocus();
  }

  /** Tab then leads from the question to the buttons, however long the answer is. */
  function ask(form) {
    body.before(h(".question", form), footer);
  }

  function offer(...buttons) {
    const hadFocus = offered.contains(document.activeElement);
    fill(offered, buttons);
    if (hadFocus) (offered.querySelector("button") ?? dismiss).focus();
  }

  fill(body, draw({ ask, close, offer }));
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
