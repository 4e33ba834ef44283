"""Submitting a study as a SLURM job."""

import math
import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path

from eda_core import InputError
from orchestration.config.definition import Definition
from orchestration.config.resources import Resources
from orchestration.execution import slurm
from orchestration.messages import say
from orchestration.store import Study
from orchestration.store.records import Job
from orchestration.store.writer import StoreWriter


def _job_name(study: Study) -> str:
    return re.sub(r"[^\w.-]", "_", f"eda-{study.name}", flags=re.ASCII)[:60]


def submit(store: StoreWriter, study: Study, definition: Definition) -> str:
    """The id of the study's job. One that waits or runs already is not submitted twice."""
    assert definition.launcher
    options = sbatch_options(definition)
    if not shutil.which("sbatch"):
        raise InputError("There is no `sbatch` here. Use a login node, or give launcher=local.")
    live = [job for job, now in slurm.live_jobs(store.jobs()).items() if not now.is_ending]
    if same := [job for job in live if job.study == study.id]:
        say(f"'{study.title}' already has job {same[-1].job}. Cancel it to change its settings.")
        _say_how_to_follow(study, same[-1])
        return same[-1].job
    if earlier := [job.job for job in live if store.study(job.study).lineage == study.lineage]:
        # Else it would hold its nodes while it waits for the study's lock.
        options.insert(0, f"--dependency=afterany:{':'.join(earlier)}")
        say(f"It starts when job {', '.join(earlier)} of an earlier definition has ended.")
    (folder := store.home / "jobs").mkdir(exist_ok=True)
    # A backslash would turn off every pattern in the name, and SLURM would drop it.
    if "\\" in str(folder):
        raise InputError(f"SLURM cannot write a log in {folder}. Rename the folder with the \\.")
    pattern = f"{str(folder).replace('%', '%%')}/{_job_name(study)}-%j.log"
    ours = (
        f"--job-name={_job_name(study)}",
        f"--output={pattern}",
        "--open-mode=append",
        "--requeue",
    )
    try:
        script = _script(store.home, study.id, definition.launcher.setup)
        answer = slurm.call("sbatch", "--parsable", "--export=ALL", *ours, *options, script=script)
    except slurm.SlurmRefused as error:
        raise InputError(f"The job is not submitted. {error}") from None
    number = answer.split()[-1].partition(";")[0]
    store.add_job(job := Job(study.id, number, str(folder / f"{_job_name(study)}-{number}.log")))
    say(f"Submitted '{study.title}' as job {number}. It is queued again until the study is done.")
    _say_how_to_follow(study, job)
    return number


def _say_how_to_follow(study: Study, job: Job) -> None:
    name = shlex.quote(study.title)
    say(f"Follow it: `eda status {name}`, `eda ui {name}`, `tail -F {shlex.quote(job.log)}`.")
    say(f"Cancel it: `scancel {job.job}`. What it has finished stays in the store.")


def sbatch_options(definition: Definition) -> list[str]:
    launcher, need, workers = definition.launcher, definition.resources, definition.workers
    assert launcher
    cpus, gpus, memory = launcher.cpus, launcher.gpus, launcher.memory_bytes
    given = Resources(
        cpus or need.cpus,
        need.gpus if gpus is None else launcher.gpu_count or 0,
        memory or need.memory,
    )
    if not need.fits_in(given):
        raise InputError(f"A trial needs {need}, and `launcher` asks for nodes with {given}.")
    # Trials at a time on each node, where that is known.
    each = workers and math.ceil(workers / launcher.nodes)
    if cpus is None and (each or need.gpus):
        each = each or int((given.gpus if gpus else math.ceil(need.gpus)) / need.gpus)
        cpus = math.ceil(each * need.cpus)
    each = each or int((cpus or 0) / need.cpus)
    if gpus is None and need.gpus:
        gpus = str(math.ceil(each * need.gpus))
    if memory is None and (need.memory or not cpus):
        memory = each * need.memory and each * need.memory + 2**30  # 0 is all; Ray needs some too
    values = {
        "nodes": launcher.nodes,
        "ntasks-per-node": 1,
        "cpus-per-task": cpus,
        "mem": None if memory is None else f"{math.ceil(memory / 2**20)}M",
        "gres": f"gpu:{gpus}" if gpus not in (None, "0") else None,
    }
    values |= {key: getattr(launcher, key) for key in ("time", "account", "partition", "qos")}
    values["constraint"] = launcher.constraint
    # SLURM refuses two ways of asking for one thing.
    if launcher.memory is None and any(each.startswith("--mem-") for each in launcher.options):
        del values["mem"]
    options = [f"--{key}={value}" for key, value in values.items() if value is not None]
    return [*options, *["--exclusive"] * (not cpus), *launcher.options]


def _script(home: Path, study: int, setup: Iterable[str]) -> str:
    """Its first command ends SLURM's search for `#SBATCH` lines."""
    command = [sys.executable, "-P", "-m", "orchestration.execution.job", str(study)]
    lines = [
        # A login shell, which has `module`.
        "#!/bin/bash -l",
        # Its profile may have changed these.
        f"cd {shlex.quote(str(Path.cwd()))} || exit",
        f"export PATH={shlex.quote(os.environ.get('PATH', os.defpath))}",
        "trap 'echo \"eda: error: launcher.setup failed at: $BASH_COMMAND\" >&2; exit 1' ERR",
        *setup,
        "",
        f"export EDA_HOME={shlex.quote(str(home))}",
        f"exec {shlex.join(command)}",
    ]
    return "\n".join(lines) + "\n"
