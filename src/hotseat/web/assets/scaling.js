// Scaling a group: choose a size, see its plan, and carry that out.

import { post } from "./api.js";
import { actionButton, openDialog } from "./dialog.js";
import { fill, h } from "./dom.js";
import { awaited, because, button, callout, field } from "./parts.js";
import { planView } from "./plan.js";

export function askToScale(path, group, wake) {
  openDialog(`Scale ${group.address}`, (dialog) => scaling(dialog, path, group, wake), "wide");
}

function scaling({ ask, close, offer }, path, group, wake) {
  const [trouble, result] = [h(".column"), h(".column")];
  const size = h("input", {
    type: "number",
    required: true,
    autofocus: true,
    value: group.size,
    min: group.min_size,
    max: group.max_size,
    oninput: forget,
  });
  let asked = 0;

  /** Also an answer that is still on its way. */
  function forget() {
    asked += 1;
    offer();
    fill(trouble);
    fill(result);
  }

  function planAnew() {
    forget();
    fill(result, awaited(plan, "Planning…"));
  }

  async function plan() {
    const [wanted, question] = [size.valueAsNumber, asked];
    const planned = await post(`${path}/scaling-plans`, { group: group.address, size: wanted });
    if (planned.ticket && planned.changes.length && question === asked) {
      const kind = planned.destroys ? "danger" : "primary";
      offer(actionButton(`Scale to ${wanted}`, kind, trouble, () => apply(planned)));
    }
    return planView(planned);
  }

  async function apply({ ticket }) {
    try {
      await post("/operations", { ticket });
    } catch (error) {
      if (error.status !== 409) throw error;
      const why = [because(error.message), h("p", "Nothing was touched.")];
      offer(button("Plan again", planAnew, "primary"));
      fill(result, h("", { role: "alert" }, callout("warn", "That plan no longer holds", why)));
      return;
    }
    close();
    wake();
  }

  ask(
    h(
      "form.row.bottom",
      { onsubmit: (event) => (event.preventDefault(), planAnew()) },
      field("Members", size, `${group.min_size} to ${group.max_size}`),
      h("button.button", "Show plan"),
    ),
  );
  return [trouble, result];
}
