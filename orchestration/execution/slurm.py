"""SLURM's commands. What users have written reaches them as arguments, never through a shell."""

import os
import re
import subprocess
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from orchestration.errors import ClusterError
from orchestration.store.records import Job

_ANSWER_SECONDS = 120  # SLURM's commands retry for a while when its controller is busy.
_MOST_JOBS = 1000


class SlurmRefused(ClusterError):
    """A command of SLURM is missing or has failed."""


class JobState(NamedTuple):
    state: str
    reason: str
    left: float  # seconds; infinite without a limit
    limit: float
    name: str

    @property
    def is_ending(self) -> bool:
        return self.state == "COMPLETING"

    @property
    def described(self) -> str:
        why = f" ({self.reason})" if self.state == "PENDING" and self.reason != "None" else ""
        return self.state.lower() + why


def own_job() -> str | None:
    """The allocation that this process is in."""
    return os.environ.get("SLURM_JOB_ID") or None


def call(*command: str, script: str = "", seconds: float = _ANSWER_SECONDS) -> str:
    # These change what the commands list, and how.
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("SQUEUE_", "SINFO_"))}
    try:
        done = subprocess.run(
            command, input=script, env=environment, capture_output=True, text=True, timeout=seconds
        )
    except FileNotFoundError:
        raise SlurmRefused(f"There is no `{command[0]}` here.") from None
    except subprocess.TimeoutExpired:
        raise SlurmRefused(f"SLURM has not answered `{command[0]}` in {seconds:g} s.") from None
    if done.returncode:
        raise SlurmRefused("; ".join(done.stderr.strip().splitlines()) or f"{command[0]} failed.")
    return done.stdout


def states(jobs: Iterable[str], seconds: float = _ANSWER_SECONDS) -> dict[str, JobState]:
    """Those of the jobs that wait or run. It needs no accounting database, as `sacct` would."""
    try:
        options = "--noheader", "--format=%i|%T|%L|%l|%r|%j", f"--jobs={','.join(jobs)}"
        lines = call("squeue", *options, seconds=seconds).splitlines()
    except SlurmRefused as error:
        if "Invalid job id" not in str(error):  # That is a single job, which has long ended.
            raise
        return {}
    rows = [line.split("|", 5) for line in lines]
    return {
        job: JobState(state, reason, _seconds(left), _seconds(limit), name)
        for job, state, left, limit, reason, name in rows
    }


def live_jobs(jobs: Sequence[Job], seconds: float = _ANSWER_SECONDS) -> dict[Job, JobState]:
    """An id comes round again, and a store may have been on another cluster: so names count too."""
    found = states({job.job for job in jobs[-_MOST_JOBS:]}, seconds) if jobs else {}
    return {
        job: now
        for job in jobs
        if (now := found.get(job.job)) and job.log.endswith(f"/{now.name}-{job.job}.log")
    }


def _seconds(text: str) -> float:
    """Of [[days-]hours:]minutes:seconds. A job that is past its limit has INVALID left."""
    if not re.fullmatch(r"[\d:-]+", text):
        return 0.0 if text == "INVALID" else float("inf")
    parts = reversed(re.split("[:-]", text))
    return sum(int(part) * unit for part, unit in zip(parts, (1, 60, 3600, 86400), strict=False))


def facts(job: str) -> dict[str, str]:
    """The fields of one word in `scontrol show job`, which come after the user's name for it."""
    _, _, lines = call("scontrol", "show", "job", job).partition("\n")
    return dict(reversed(re.findall(r"(\w+)=(\S+)", lines)))
