"""The best settings of a sweep, for each algorithm on each problem."""

from collections.abc import Iterator
from typing import Any

from orchestration.analysis.labels import sharing
from orchestration.analysis.pooling import as_given
from orchestration.analysis.samples import Sample
from orchestration.analysis.view import StudyView
from orchestration.messages import spell

SWEEPS = ("shakya/sweep", "shakya/sweep_ising")


def _rank(sample: Sample) -> tuple[bool, float, float]:
    """No failed trials, then the best mean value, then the fewest evaluations."""
    if sample.failed:
        return True, 0, 0
    return (
        False,
        -sample.sign * sample.finished["best_f"].mean(),
        sample.finished["evaluations"].mean(),
    )


def best_settings(view: StudyView) -> Iterator[dict[str, Any]]:
    for group in sharing(view.grid, lambda key: key in ("algorithm", "problem")):
        best, given = min(group, key=_rank), [as_given(each.settings) for each in group]
        swept = {
            key: value
            for key, value in as_given(best.settings).items()
            if any(each.get(key) != value for each in given)
        }
        yield {
            "problem": best.settings["problem"],
            "algorithm": best.settings["algorithm"],
            "tried": len(group),
            "best_f_mean": best.best_f.value,
            "success_rate": best.success.value,
            "settings": spell(swept),
        }
