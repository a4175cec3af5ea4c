#!/bin/bash
# Runs a command beside a one-node Slurm. Call it as root, under `unshare --net --uts --mount`,
# so that the daemons see only loopback and the machine's own /etc/slurm is untouched.
set -euo pipefail

state=$(mktemp -d)
chmod 755 "$state"
mkdir "$state"/{etc,munge,state,spool}
daemons=()
trap 'kill "${daemons[@]}"; wait; rm -rf "$state"' EXIT

hostname localhost
ip link set lo up
# Without a second address, glibc does not count IPv4 as configured.
ip address add 127.0.0.2/8 dev lo

cat > "$state/etc/slurm.conf" <<CONF
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket=$state/munge/socket
StateSaveLocation=$state/state
SlurmdSpoolDir=$state/spool
SlurmctldPidFile=$state/controller.pid
SlurmdPidFile=$state/node.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
ReturnToService=2
NodeName=localhost NodeAddr=127.0.0.1 CPUs=8 RealMemory=32000
PartitionName=main Nodes=localhost Default=YES State=UP
CONF
mount --bind "$state/etc" /etc/slurm

mungekey --create --keyfile "$state/munge/key"
munged --foreground --force --key-file "$state/munge/key" --socket "$state/munge/socket" \
    --pid-file "$state/munge/pid" --seed-file "$state/munge/seed" &> "$state/munge.log" &
daemons+=($!)
timeout 20 bash -c "until [ -S '$state/munge/socket' ]; do sleep 0.1; done"
slurmctld -D &> "$state/controller.log" &
daemons+=($!)
slurmd -D -N localhost &> "$state/node.log" &
daemons+=($!)
timeout 60 bash -c 'until sinfo --noheader | grep -q idle; do sleep 0.2; done'

"$@"
