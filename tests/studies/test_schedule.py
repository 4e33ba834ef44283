"""The schedule, against actors that return early, fail and die at random."""

from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from orchestration.execution.schedule import DEATHS, CellWork, Schedule, gaps


def scheduled(*sizes):
    schedule, jobs = Schedule(), [CellWork(cell, None, {}) for cell in range(len(sizes))]
    for work, size in zip(jobs, sizes, strict=True):
        schedule.add(work, [range(size)])
    return schedule, jobs


@given(st.lists(st.integers(1, 60), min_size=1, max_size=4), st.randoms(use_true_random=True))
def test_each_trial_ends_exactly_once(sizes, random):
    schedule, jobs = scheduled(*sizes)
    flying, ended = [], Counter()
    while schedule.waiting or schedule.running:
        while len(flying) < 3 and (batch := schedule.take(1.0, 3, idle=True)):
            flying.append(batch)
        batch = flying.pop(random.randrange(len(flying)))
        count = random.randint(0, len(batch.indices))
        if random.random() < 0.2:
            if not schedule.died(batch):
                continue
            count = 1
            schedule.returned(batch, 0, ["crash"], 0.1)
        else:
            schedule.returned(batch, count, [], 0.05 * count)
        ended.update((batch.work.cell, index) for index in batch.indices[:count])
    for work, size in zip(jobs, sizes, strict=True):
        assert work.settled
        ended.update((work.cell, index) for each in work.waiting for index in each if work.given_up)
        assert [ended[work.cell, index] for index in range(size)] == [1] * size


def test_batches_are_sized_by_measured_time_and_shared_at_the_end():
    schedule, _ = scheduled(301)
    first = schedule.take(0.25, 2, idle=True)
    assert len(first.indices) == 1
    schedule.returned(first, 1, [], 2**-9)
    assert [len(schedule.take(0.25, 2, idle=True).indices) for _ in range(3)] == [128, 86, 43]


def test_one_death_convicts_nobody():
    schedule, _ = scheduled(1)
    verdicts = [schedule.died(schedule.take(1, 1, idle=True)) for _ in range(DEATHS)]
    assert verdicts == [False] * (DEATHS - 1) + [True]


@given(st.sets(st.integers(5, 29)))
def test_gaps_are_what_is_missing(present):
    found = [index for gap in gaps(range(5, 30), sorted(present)) for index in gap]
    assert found == sorted(set(range(5, 30)) - present)


def test_only_a_large_pool_sizes_a_new_cells_batches_by_the_last_cell():
    schedule, _ = scheduled(1, 100_000)
    schedule.returned(schedule.take(1.0, 2, idle=True), 1, [], 0.125)
    assert len(schedule.take(1.0, 2, idle=True).indices) == 1
    assert len(schedule.take(1.0, 5000, idle=True).indices) == 8
