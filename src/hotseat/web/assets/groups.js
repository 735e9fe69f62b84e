// A stack's groups: their size over time, and scaling them.

import { get, post } from "./api.js";
import { actionButton, openDialog } from "./dialog.js";
import { fill, h, svg } from "./dom.js";
import { awaited, card, empty, field } from "./parts.js";
import { planView } from "./plan.js";
import { count, moment, number, some } from "./words.js";

const MOST_DRAWN = 50;

export function groupsTab({ caller, path, wake }) {
  const element = h(".pair");
  function groupCard(group) {
    const scales = group.max_size !== null;
    const onclick = () => askToScale(path, group, wake);
    const scale = { type: "button", "data-id": group.address, onclick };
    return h(
      "section.card.group",
      h(
        "header",
        h(
          ".grows",
          h("h2", group.address),
          h(
            "p.note",
            count(group.size, "member"),
            scales
              ? `, from ${number(group.min_size)} to ${number(group.max_size)}`
              : ", set by its template",
          ),
        ),
        scales && caller.may_write && h("button.button", scale, "Scale"),
      ),
      group.history.length ? chart(group) : empty("No members yet"),
    );
  }
  async function renew() {
    const { groups } = await get(`${path}/groups`);
    const rest = groups.slice(MOST_DRAWN).map((group) => group.address);
    fill(
      element,
      groups.slice(0, MOST_DRAWN).map(groupCard),
      rest.length > 0 && h("p.note", `Not drawn: ${some(rest)}.`),
      !groups.length &&
        card(null, empty("No groups", "This stack has no resource or scaling group.")),
    );
  }
  return { element, renew };
}

/** Steps from the first member until now. The drawing stretches, so its labels are outside it. */
function chart({ history, min_size: least, max_size: most }) {
  const highest = Math.max(...history.map(({ size }) => size), 1);
  const bounds = [
    ["min", least],
    ["max", most],
  ]
    .filter(([, size]) => size && size <= 4 * highest)
    .filter(([name]) => name === "max" || least !== most);
  const top = Math.max(highest, ...bounds.map(([, size]) => size));
  const began = Date.parse(history[0].time);
  const span = Math.max(Date.now(), Date.parse(history.at(-1).time) + 1000) - began;
  const y = (size) => 100 - (100 * size) / top;
  const steps = history.map(
    ({ time, size }) => `H${(100 * (Date.parse(time) - began)) / span}V${y(size)}`,
  );
  const line = `M0 100${steps.join("")}H100`;
  const tick = (kind, size, text) =>
    h("span", { class: kind, style: { top: `${y(size)}%` } }, text);
  const label = `Sizes over time: ${history
    .slice(-20)
    .map(({ size }) => size)
    .join(", ")}`;
  return h(
    "figure.chart",
    h(
      ".area",
      svg(
        "svg",
        { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": label },
        svg("path.under", { d: `${line}V100z` }),
        bounds.map(([, size]) => svg("path.bound", { d: `M0 ${y(size)}H100` })),
        svg("path.line", { d: line }),
      ),
      [...new Set([0, history.at(-1).size, top])].map((size) => tick("tick", size, number(size))),
      bounds.map(([name, size]) => tick("limit", size, name)),
    ),
    h("figcaption.row", h("span.grows", moment(began)), "now"),
  );
}

function askToScale(path, group, wake) {
  openDialog(
    `Scale ${group.address}`,
    ({ close, offer }) => {
      const [trouble, result] = [h(".column"), h(".column")];
      const size = h("input", {
        type: "number",
        required: true,
        autofocus: true,
        value: group.size,
        min: group.min_size,
        max: group.max_size,
        oninput: () => (offer(), fill(result)),
      });
      async function plan() {
        const wanted = size.valueAsNumber;
        const planned = await post(`${path}/scaling-plans`, { group: group.address, size: wanted });
        const apply = () => post("/operations", { ticket: planned.ticket }).then(close).then(wake);
        if (planned.ticket && planned.changes.length && wanted === size.valueAsNumber) {
          offer(
            actionButton(
              `Scale to ${wanted}`,
              planned.destroys ? "danger" : "primary",
              trouble,
              apply,
            ),
          );
        }
        return planView(planned);
      }
      function onsubmit(event) {
        event.preventDefault();
        fill(result, awaited(plan, "Planning…"));
      }
      return [
        h(
          "form.row.bottom",
          { onsubmit },
          field("Members", size, `${group.min_size} to ${group.max_size}`),
          h("button.button", "Show plan"),
        ),
        trouble,
        result,
      ];
    },
    "wide",
  );
}
