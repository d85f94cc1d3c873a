#!/usr/bin/env bash
# Runs -shard auto as a job array on a one-node Slurm of its own, and compares it with one run.
# Needs root, a built program, and the packages slurmctld, slurmd, slurm-client and munge.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
program=$root/build/pprof-upload
work=$(mktemp -d)
daemons=()
trap 'kill "${daemons[@]}"; wait; rm -rf "$work"' EXIT
cd "$work"
chmod 755 .
export HOME=$work NO_GCE_CHECK=true SLURM_CONF=$work/slurm.conf

free_port() {
    python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'
}

mkdir state spool
cat >slurm.conf <<END
ClusterName=trial
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmctldPort=$(free_port)
SlurmdPort=$(free_port)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket=$work/munge.socket
SlurmUser=root
StateSaveLocation=$work/state
SlurmdSpoolDir=$work/spool
SlurmctldPidFile=$work/slurmctld.pid
SlurmdPidFile=$work/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SlurmdParameters=config_overrides
NodeName=$(hostname -s) NodeAddr=127.0.0.1 CPUs=3
PartitionName=all Nodes=ALL Default=YES State=UP
END
mungekey --keyfile="$work/munge.key"
munged --foreground --force --key-file="$work/munge.key" --socket="$work/munge.socket" \
    --pid-file="$work/munge.pid" --seed-file="$work/munge.seed" 2>munged.log &
daemons+=($!)
until [[ -S munge.socket ]]; do sleep 0.1; done
for daemon in slurmctld slurmd; do
    "$daemon" -D >"$daemon.log" 2>&1 &
    daemons+=($!)
done

day=$(date -u -d yesterday +%F)
for service in api web db cache queue mail search auth; do
    mkdir -p "archive/$service/$day"
    for minute in 0900 0930 1015; do
        cp "$root/examples/cpu.pprof" "archive/$service/$day/$minute-cpu.pprof"
    done
done
flags=(-layout '{service}/{time:%Y-%m-%d/%H%M}-*' -keep_time -merge_window=1h archive/)
task=$(printf '%q ' "$program" -local sharded -shard auto -journal 'journal-{shard}' "${flags[@]}")

# The second array stands for a restart of every task.
job=$(timeout 120 sbatch --parsable --wait --array=1-3 --wrap "$task") ||
    { tail ./*.log ./*.out && exit 1; }
timeout 120 sbatch --quiet --wait --array=1-3 --wrap "$task"
"$program" -quiet -local whole -service_version "$job" "${flags[@]}" >/dev/null 2>&1
grep -H 'Will upload' slurm-*.out
diff <(cd whole && sha256sum profiles/*.pb.gz) <(cd sharded && sha256sum profiles/*.pb.gz)
echo "$(sbatch --version): three tasks, run twice, uploaded exactly what one run does"
