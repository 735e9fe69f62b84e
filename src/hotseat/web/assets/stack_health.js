// A stack's dead servers, of which its status tells nothing.

import { get } from "./api.js";
import { fill, h } from "./dom.js";
import { casualties } from "./health.js";
import { live, whenChanged } from "./live.js";
import { because, callout } from "./parts.js";

/** A map takes a survey of the cloud, so it is asked for far less often than the stack. */
const SECONDS = 10;

/** `ondead(servers)` hears of each change. It is shown maps, or `follow`s them by itself. */
export function stackHealth(path, ondead) {
  const element = h(".column");
  const draw = whenChanged(({ hosts, servers, unseen }) => {
    const doubt = unseen && callout("warn", "Dead servers would not be seen", because(unseen));
    fill(element, doubt || casualties({ hosts, servers }));
    ondead(servers);
  });

  function show(map) {
    const servers = map.servers.filter((server) => server.is_dead);
    const theirs = new Set(servers.map((server) => server.host));
    draw({ servers, hosts: map.hosts.filter((host) => theirs.has(host.name)) });
  }

  async function renew() {
    try {
      show((await get(`${path}/map`)).map);
    } catch (error) {
      // The page says by itself when the service does not answer.
      if (error.status) draw({ servers: [], unseen: error.message });
    }
  }

  return { element, show, follow: (signal) => live(signal, SECONDS, renew) };
}
