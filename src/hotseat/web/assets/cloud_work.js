// The tabs of the cloud in which an admin changes it. Each takes the visit and gives its content.

import { maintenanceTab } from "./maintenance.js";
import { rebalanceTab } from "./rebalance.js";
import { surveyTab } from "./survey.js";

export const WORK_TABS = new Map([
  ["maintenance", maintenanceTab],
  ["rebalance", rebalanceTab],
  ["import", surveyTab],
]);
