// Taking hosts through maintenance: choosing them, and then the plan or the run.

import { get } from "./api.js";
import { fill, h } from "./dom.js";
import { live, whenChanged } from "./live.js";
import { maintenanceForm } from "./maintenance_form.js";
import { mapView } from "./map.js";
import { onOperations } from "./operation_feed.js";
import { placeActions } from "./outages.js";
import { button } from "./parts.js";
import { proposal } from "./proposal.js";
import { drawPlan, drawRun } from "./waves.js";
import { count } from "./words.js";

const ADDRESS = "#/cloud/maintenance";

export function maintenanceTab({ signal }, rest) {
  const given = new URLSearchParams(rest);
  const [planned, run] = [h(".column"), h(".column")];
  const form = maintenanceForm(given, { onChange: dropPlan, onPlan: plan });
  const map = mapView({
    title: "The cloud now",
    wholeCloud: true,
    actions: (place) => [
      button("Add to maintenance", () => form.add(`${place.level}:${place.name}`), "primary"),
      placeActions(place, following.wake),
    ],
  });
  const drawMap = whenChanged((picture, place) => {
    form.suggest(picture.hosts);
    map.show(picture);
    if (!map.element.parentNode) fill(place, map.element);
  });
  const following = live(signal, 5, async (place) => drawMap((await get("/cloud/map")).map, place));
  const present = h(".column.present", { tabindex: -1 }, run, following.element);

  function dropPlan() {
    history.replaceState(null, "", ADDRESS);
    present.hidden = false;
    fill(planned);
  }

  function begun() {
    if (signal.aborted) return;
    dropPlan();
    present.focus({ preventScroll: true });
  }

  function plan(query) {
    async function ask() {
      const [found, { map }] = [await get("/cloud/maintenance", query), await get("/cloud/map")];
      return { ...found, map };
    }
    const restart = () => plan(new URLSearchParams([...query, ["restart", true]]));
    const draw = (found, offered) => drawPlan(found, offered, restart);
    history.replaceState(null, "", `${ADDRESS}/${new URLSearchParams([...query, ["plan", true]])}`);
    present.hidden = true;
    fill(planned, proposal({ ask, draw, labelOf, begun }));
  }

  const drawLatest = whenChanged((operation) => {
    fill(run, operation && drawRun(operation));
    following.wake();
  });
  onOperations(signal, (operations) => {
    const latest = operations.findLast(({ kind }) => kind === "maintenance");
    drawLatest(latest ? { ...latest, seen_at: null, waits: null } : null);
  });
  if (given.has("plan")) plan(form.query());
  return [form.element, planned, present];
}

/** A run that has done every host may yet have to enable the last. */
function labelOf({ waves, since, left_out: leftOut }) {
  const hosts = waves.flatMap((wave) => wave.hosts).length;
  return hosts ? `Start on ${count(hosts, "host")}` : since && !leftOut.length && "Finish";
}
