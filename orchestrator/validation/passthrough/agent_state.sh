#!/bin/sh
# Prints this boot's id, the time, and the state of the host's agent, each on a line with a mark.
cd "${1:-/}" || exit 1
echo "requal-boot $(cat proc/sys/kernel/random/boot_id)"
echo "requal-now $(date +%s)"
state=var/lib/requal-agent/state.json
[ ! -r $state ] || sed 's/^/requal-state /' $state
