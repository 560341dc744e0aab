#!/bin/bash
# How owed-4.sql was made: make-owed-4.sh BIN > owed-4.sql, where BIN has the programs of the last
# release with database version 4. It needs Slurm, and ports 17700 to 17702 of loopback.
set -euo pipefail
bin=$1 dir=/tmp/requal-owed-4 url=http://127.0.0.1:17700
mkdir -m 700 "$dir" "$dir/results"
cd "$dir"
export REQUAL_STATE=$dir/state SLURM_CONF=$dir/slurm.conf PATH=$bin:$PATH:/usr/sbin
trap 'kill $(jobs -p) || true; wait; rm -r "$dir"' EXIT
exec 3>&1 >&2

await() { for _ in $(seq 1200); do "$@" && return; sleep 0.1; done; false; }
has() { [[ -n $(sqlite3 -cmd '.timeout 5000' state/requal.db "$1") ]]; }
is_idle() { [[ $(sinfo -h -o %T) == idle ]]; }
serve() {
  requal serve --listen 127.0.0.1:17700 --config server.yaml &
  server=$!
  await test -e state/server.json
}
stop() { kill "$server" && wait "$server"; }

cat >slurm.conf <<END
ClusterName=local
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=17701
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=$(id -un)
SlurmdUser=$(id -un)
AuthInfo=socket=$dir/munge
StateSaveLocation=$dir/slurm
SlurmdSpoolDir=$dir/spool
SlurmctldPidFile=$dir/slurmctld.pid
SlurmdPidFile=$dir/slurmd.pid
ProctrackType=proctrack/pgid
TaskPlugin=task/none
MailProg=/bin/true
SlurmdParameters=config_overrides
NodeName=metal NodeHostname=localhost NodeAddr=127.0.0.1 Port=17702 CPUs=1
PartitionName=gpu Nodes=ALL Default=YES
END
cat >server.yaml <<END
version: 1
clusters:
  batch:
    slurm: {conf: slurm.conf, interval: 0.5 s}
    jobs: {program: $bin/requal-agent, results: results, interval: 0.2 s}
end: true
END
printf 'version: 1\nname: nightly\nchecks: [inventory]\nend: true\n' >plan.yaml
printf 'version: 1\nname: node\nparts: {host: {min_memory: 900 TiB}}\nend: true\n' >metal.yaml
(umask 377 && head -c 32 /dev/urandom >munge.key)
munged --foreground --force --socket="$dir/munge" --key-file="$dir/munge.key" \
  --pid-file="$dir/munge.pid" --seed-file="$dir/munge.seed" 2>munged.log &
await test -e munge
slurmctld -D 2>slurmctld.log &
slurmd -D -N metal 2>slurmd.log &
await is_idle

requal lab up --hosts 4
requal host add metal --profile "$dir/metal.yaml" --pool metal
for pool in lab metal; do requal pool set $pool --plan "$dir/plan.yaml"; done
for host in lab-1 lab-2; do requal host hold $host --reason "so that no run starts"; done
requal ticket open lab-2 --summary "a fan is loud"
serve
requal campaign start --cluster batch --wait || true # fails, and withdraws the node
requal host vacate lab-1 --tenant ann --server $url
requal ticket close 1 --resolution reseated --server $url
await has "SELECT 1 FROM events WHERE record LIKE '%validation.deferred%'"
await has "SELECT 1 FROM withdrawals WHERE record LIKE '%\"is_cordoned\":true%'"
requal campaign start --hosts lab-4 --reserve 0
await has "SELECT 1 FROM campaign_members WHERE host = 'lab-4' AND state = 'running'"
stop
requal ticket close 2 --resolution reseated
requal window add --hosts lab-3 --for 1h --reason "new cables" --revalidate
requal window close 1
for host in lab-1 lab-2; do requal host unhold $host; done

{
  echo "-- As requal wrote it; see make-owed-4.sh. Never edit it."
  sqlite3 state/requal.db .dump
  echo "PRAGMA user_version = $(sqlite3 state/requal.db 'PRAGMA user_version');"
} >&3
