"""The process of a submitted job: `python -m orchestration.execution.job STUDY_ID`.

It runs `eda run`, stops that before the time limit, and queues the job again. It has no part in
Ray, which SLURM's signals may leave hanging.
"""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

from orchestration.errors import FAILED, Stopped
from orchestration.execution import slurm
from orchestration.messages import say
from orchestration.store.writer import StoreWriter

# The study stops so long before the limit, or a quarter of a short one.
MARGIN_SECONDS = 60
# To store its work. SLURM's usual wait between SIGTERM and SIGKILL is 30 s.
STORING_SECONDS = 12
MOST_STALLS = 3


def _time_to_stop(job: str) -> float:
    """SLURM's own warning may come a minute early, and so before a short job has begun."""
    try:
        now = slurm.states([job])[job]
    except (KeyError, slurm.SlurmRefused):
        return time.monotonic() + MARGIN_SECONDS / 4
    return time.monotonic() + now.left - min(MARGIN_SECONDS, now.limit / 4)


def _run(job: str, study: int) -> tuple[int, bool]:
    """The status of `eda run`, and whether it was stopped for lack of time."""
    arrived: list[int] = []
    signal.signal(signal.SIGTERM, lambda number, _: arrived.append(number))
    command = [sys.executable, "-P", "-m", "orchestration", "run", f"--submitted={study}"]
    run, deadline, is_late = subprocess.Popen(command), _time_to_stop(job), False
    while run.poll() is None and not (arrived or is_late):
        time.sleep(0.1)
        if time.monotonic() >= deadline:  # The limit may have been raised meanwhile.
            is_late = (deadline := _time_to_stop(job)) <= time.monotonic() + 2
    run.terminate()
    with suppress(subprocess.TimeoutExpired):
        run.wait(STORING_SECONDS)
    run.kill()
    return run.wait(), is_late


def main(job: str, study: int) -> int:
    restarts = os.environ.get("SLURM_RESTART_COUNT", "0")
    say(f"Job {job}, run {int(restarts) + 1}, on {os.environ.get('SLURM_JOB_NODELIST')}.")
    status, is_late = _run(job, study)
    if not status:
        return 0
    facts = slurm.facts(job)
    was_preempted = facts.get("PreemptTime", "None") != "None"
    # A job that was cancelled as its time ran out is no longer RUNNING.
    is_out_of_time = facts["Reason"] == "TimeLimit" or (is_late and facts["JobState"] == "RUNNING")
    is_queued_already = facts["Restarts"] != restarts
    if is_queued_already or not (was_preempted or is_out_of_time):
        return status if status > 0 else FAILED
    if not was_preempted:
        with StoreWriter() as store:
            if store.count_stalls(study, job) >= MOST_STALLS:
                raise Stopped(
                    f"The job has reached its time limit {MOST_STALLS} times in a row without "
                    "getting further, so it is not queued again. Raise launcher.time."
                )
    say(f"{'Preempted' if was_preempted else 'Time is up'}: the job is queued again.")
    slurm.call("scontrol", "requeue", job)
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main(os.environ["SLURM_JOB_ID"], int(sys.argv[1])))
    except Stopped as error:
        sys.exit(f"eda: error: {error}")
