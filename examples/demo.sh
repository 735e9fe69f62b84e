#!/bin/sh
# Plans and builds a stack on the embedded cloud, then has a second one refused.
# All state stays in .demo/, and no real cloud is touched.
set -eu
cd "$(dirname "$0")/.."
unset HOTSEAT_DATABASE_URL HOTSEAT_KEY HOTSEAT_SIGNAL_URL HOTSEAT_SIGNAL_LISTEN
HOTSEAT_HOME="$PWD/.demo"
export HOTSEAT_HOME

say() { printf '\n# %s\n' "$*"; }
run() { printf '$ hotseat %s\n' "$*"; hotseat "$@"; }

# A balancer from an interrupted demo would outlive its folder.
[ ! -d "$HOTSEAT_HOME" ] || hotseat down live-service --yes >/dev/null 2>&1 || true
rm -rf "$HOTSEAT_HOME"

say "A small cloud: nine hosts in three racks."
run cloud init --inventory examples/hosts.yaml --latency 0.2

say "Place the whole shop, and only then build it."
run up examples/shop.yaml
echo
run cloud map

say "Four Kafka brokers, each in a rack of its own, cannot fit. Nothing is made."
status=0
run up examples/kafka.yaml || status=$?
[ "$status" -eq 3 ]

if command -v haproxy >/dev/null && command -v bwrap >/dev/null && unshare -Urn true 2>/dev/null; then
    say "With HAProxy and bubblewrap here, a live service can be rolled under load."
    python examples/roll_live_service.py
fi

say "The shop still stands. To go on from here:"
echo "  export HOTSEAT_HOME=\"\$PWD/.demo\" PATH=\"\$PWD/.venv/bin:\$PATH\""
echo "  hotseat up examples/shop.yaml -P release=2.0"
echo "  hotseat what-if --lose r1"
echo "  hotseat ui"
