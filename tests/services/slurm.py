"""Debian's SLURM on three machines: a login node and two compute nodes with a shared folder."""

import os
import secrets
import shutil
import subprocess

import psutil

from tests.services.machines import Network
from tests.services.support import need, wait_for

CONFIG = """
ClusterName=test
SlurmctldHost=login
SlurmUser=root
# A job that is queued again waits until its credentials have expired.
AuthInfo=socket={folder}/munge.socket,cred_expire=5
StateSaveLocation=/srv/state
SlurmdSpoolDir=/srv/spool
SlurmctldPidFile=/srv/slurmctld.pid
SlurmdPidFile=/srv/slurmd.pid
SlurmctldLogFile={folder}/slurmctld.log
SlurmdLogFile={folder}/%n.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SlurmdParameters=config_overrides
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=1000
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
ReturnToService=2
GresTypes=gpu
NodeName=n1 CPUs=2 RealMemory=8000 Gres=gpu:2
NodeName=n2 CPUs=2 RealMemory=8000
PartitionName=main Nodes=ALL Default=YES
PartitionName=scavenge Nodes=ALL PreemptMode=CANCEL
PartitionName=urgent Nodes=ALL PriorityTier=2 PreemptMode=OFF
"""


class Slurm(Network):
    def __init__(self, folder):
        need(all(map(shutil.which, ["munged", "slurmctld", "slurmd", "sbatch"])), "SLURM")
        super().__init__("login", "n1", "n2")
        self.login = self["login"]
        (folder / "slurm.conf").write_text(CONFIG.format(folder=folder))
        # Any two devices will do as GPUs.
        (folder / "gres.conf").write_text("NodeName=n1 Name=gpu File=/dev/zero,/dev/full\n")
        (folder / "munge.key").write_bytes(secrets.token_bytes(64))
        (folder / "munge.key").chmod(0o600)
        for machine in self.machines.values():
            machine.settings["SLURM_CONF"] = folder / "slurm.conf"
            machine.run("mkdir", "/srv/state", "/srv/spool")
        files = [f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "log", "seed")]
        quiet = "sh", "-c", 'exec "$@" 2>/dev/null', "sh"
        daemons = [self.login.start(*quiet, "munged", "-Ff", f"-S{folder}/munge.socket", *files)]
        wait_for((folder / "munge.socket").exists, *daemons)
        daemons.append(self.login.start(*quiet, "slurmctld", "-D", stdout=subprocess.DEVNULL))
        daemons += [self[name].start(*quiet, "slurmd", "-D") for name in ("n1", "n2")]
        wait_for(lambda: self.ask("sinfo", "-hN", "-pmain", "-o%t") == "idle\nidle", *daemons)

    def ask(self, *command):
        return self.login.run(*command, status=None).stdout.strip()

    def wait_until_idle(self):
        wait_for(lambda: not self.ask("squeue", "-h"))

    def processes(self, node):
        """Each one's command line and environment."""
        own = os.readlink(f"/proc/{self[node].pid}/ns/pid")  # noqa: PTH115
        found = []
        for process in psutil.process_iter():
            try:
                if os.readlink(f"/proc/{process.pid}/ns/pid") == own:  # noqa: PTH115
                    found.append((" ".join(process.cmdline()), process.environ()))
            except (OSError, psutil.Error):
                continue
        return found
