// Numbers, amounts, times and places as people read them.

const NUMBER = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });
const CLOCK = { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" };
const DATE = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short", ...CLOCK });
const RESOURCES = new Map([
  ["vcpus", "vCPU"],
  ["ram_mb", "RAM"],
  ["disk_gb", "Disk"],
  ["PCPU", "pCPU"],
]);
const SECONDS_IN = { day: 86400, hour: 3600, minute: 60, second: 1 };

export const number = (value) => NUMBER.format(value);
export const count = (many, noun) => `${number(many)} ${noun}${many === 1 ? "" : "s"}`;
export const percent = (share) => `${share > 0 && share < 0.01 ? "<1" : Math.round(share * 100)}%`;
/** Only for the page's own words: what the service says may begin with a name. */
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const spoken = (status) => status.toLowerCase().replaceAll("_", " ");
export const moment = (time) => (time ? DATE.format(new Date(time)) : "");
export const resourceName = (resource) => RESOURCES.get(resource) ?? resource;
export const naturally = new Intl.Collator("en", { numeric: true }).compare;

/** The last part of a file's path. Anything else, such as `OS::Nova::Server`, stays whole. */
export const lastPart = (path) => path.split("/").at(-1);
export const writtenAt = ({ file, line }) =>
  file ? lastPart(file) + (line ? `:${line}` : "") : "";

export function amount(resource, value) {
  const gigabytes = resource === "ram_mb" ? value / 1024 : resource === "disk_gb" ? value : null;
  if (gigabytes === null) return number(value);
  return gigabytes >= 1024 ? `${number(gigabytes / 1024)} TB` : `${number(gigabytes)} GB`;
}

/** Such as `2 vCPU, 4 GB RAM`. */
export function amounts(byResource) {
  const given = Object.entries(byResource).filter(([, value]) => value);
  const named = (name) => (name === "disk_gb" ? "disk" : resourceName(name));
  const unbroken = ([name, value]) =>
    `${amount(name, value)} ${named(name)}`.replaceAll(" ", "\xa0");
  return given.map(unbroken).join(", ");
}

export function pageSize(kilobytes) {
  if (kilobytes >= 1024 ** 2) return `${number(kilobytes / 1024 ** 2)} GB`;
  return kilobytes >= 1024 ? `${number(kilobytes / 1024)} MB` : `${number(kilobytes)} KB`;
}

export function duration(milliseconds) {
  const seconds = Math.max(milliseconds / 1000, 1);
  const [unit, length] = Object.entries(SECONDS_IN).find(([, one]) => seconds >= one);
  return count(Math.round(seconds / length), unit);
}

/** The first few, and how many more there are. */
export function some(names, most = 4) {
  const more = names.length > most ? ` and ${number(names.length - most)} more` : "";
  return names.slice(0, most).join(", ") + more;
}

export function asText(value) {
  return typeof value === "string"
    ? value
    : JSON.stringify(value, null, 1).replace(/,\n */g, ", ").replace(/\n */g, "");
}
