"""What a run gives back."""

import dataclasses

from eda_core.arrays import Floats, Ints
from eda_core.models.base import Model
from eda_core.problems.additive import ADF
from eda_core.structure.network import Graph


@dataclasses.dataclass(frozen=True, eq=False)
class Result:
    """Values are in the problem's own terms. `stop` is None while the run goes on."""

    best_x: Ints
    best_f: float
    feasible: bool
    success: bool | None
    target: float | None  # The one given, or else the known optimum.
    evaluations: int
    evaluations_to_best: int
    partial_evaluations: int
    generations: int  # After generation 0.
    stop: str | None
    # Whether values of the given sub-functions were read, which `evaluations` does not count.
    read_sub_functions: bool = dataclasses.field(repr=False)
    shared_start: bool = dataclasses.field(repr=False)  # It began with `run.first_population()`.
    improvements: Floats = dataclasses.field(repr=False)  # Rows of (evaluations, best_f).
    history: list[dict[str, float]] = dataclasses.field(repr=False)
    networks: list[Graph | None] = dataclasses.field(repr=False)  # What made each generation.
    model: Model | None = dataclasses.field(repr=False)
    structure: ADF | None = dataclasses.field(repr=False)  # Given, or found by probing.
