// The page of `hotseat plan --html`, which holds its plan and asks nobody.

import { h } from "./dom.js";
import { topBar } from "./frame.js";
import { pageHeading } from "./parts.js";
import { planView, verdict } from "./plan.js";

const plan = JSON.parse(document.getElementById("plan").textContent);

document.body.append(
  topBar(h("span.grows"), h("span.note", `Cloud ${plan.cloud}`)),
  h(
    "main.column",
    pageHeading({ title: `Plan for ${plan.stack}`, beside: verdict(plan), text: plan.description }),
    planView(plan),
  ),
);
