"""Tables narrowed to what a terminal can show."""

import pandas as pd

from orchestration.recipes import FORMULA

_ALWAYS = ("algorithm", "problem", "n", "population")
_MEASURES = {
    "cells": (
        *("pooled", "trials", "failed", "success_rate", "success_low", "success_high"),
        *("evaluations_median", "ert", "best_f_mean"),
    ),
    "trials": ("trial", "success", "best_f", "evaluations", "generations", "stop", "error"),
    "generations": ("trial", "trials", "generation", "evaluations", "best_f", "mean_f", "arcs"),
    "searches": ("pooled", "n95", "n95_low", "n95_high", "evaluations", "trials", "status"),
    "targets": ("trial", "evaluations", "best_f"),
    "plan": ("trials", "stored"),
}


def narrowed(frame: pd.DataFrame, table: str) -> pd.DataFrame:
    """The settings that tell rows apart, and the main measures."""

    def tells_apart(key: str) -> bool:
        if key.endswith(FORMULA):
            return True
        if key in ("problem.path", "problem.function"):
            return bool(frame[key].notna().any())
        group = key.partition(".")[0]
        # The default limit is shown where a trial has met it.
        if key == "stop.max_generations" and any(frame.get("cut_by_default", ())):
            return True
        # That FDA has no α, or another default, is not a difference between rows of one algorithm.
        rows = frame.groupby(group)[key] if group in _ALWAYS and group in frame else None
        if rows is not None:
            return bool((rows.nunique(dropna=False) > 1).any())
        return frame[key].nunique(dropna=group == "search") > 1

    settings = [key for key in frame if "." in key or key in ("study_seed", f"population{FORMULA}")]
    columns = [*_ALWAYS, *filter(tells_apart, settings), *_MEASURES[table]]
    kept = frame[[key for key in columns if key in frame]]
    idle = [key for key in ("failed", "error") if key in kept and not kept[key].dropna().any()]
    if table == "searches" and "population" in kept and kept["population"].equals(kept["n95"]):
        idle.append("population")
    return kept.drop(columns=idle)
