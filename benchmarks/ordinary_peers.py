"""The peers' outcomes on ordinary black boxes, kept in a file because no machine changes them."""

import json
from pathlib import Path

import eda_core as eda
from benchmarks import best_seen, harness
from benchmarks.black_boxes import BlackBox

BUDGETS = (200, 1_000, 10_000)
# Budgets at which a peer has the same settings share one run, which is read at each of them.
SHARED_RUNS = {
    "EA": [[200, 1_000, 10_000]],
    "GA": [[200], [1_000, 10_000]],
    "UMDA": [[200], [1_000], [10_000]],
    "nevergrad": [[200, 1_000, 10_000]],
}
PEERS = tuple(SHARED_RUNS)
SCRIPTS = {"EA": "one_plus_one", "GA": "pymoo_ga", "nevergrad": "nevergrad_discrete"}
UMDA_POPULATIONS = {200: 20, 1_000: 30, 10_000: 50}  # The best of a few on the tuned half.


def umda(f: BlackBox, n: int, budget: int, seed: int) -> None:
    eda.optimize(
        eda.Function(f, n),
        eda.UMDA(margin=1 / n),
        population=UMDA_POPULATIONS[budget],
        seed=seed,
        max_evaluations=budget,
    )


def run_peer(peer: str, family: str, budgets: list[int], seeds: list[int]) -> list[list[float]]:
    """A row for each seed, with the outcome at each budget."""
    if peer == "UMDA":
        return [best_seen.outcomes(umda, family, budgets, seed) for seed in seeds]
    return harness.peer(SCRIPTS[peer], family, budgets, seeds)


class PeerOutcomes:
    """Runs what the file lacks. Its JSON is {family: {peer: {budget: {seed: outcome}}}}."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self.known = json.loads(path.read_text()) if path and path.exists() else {}

    def get(self, family: str, peer: str, seeds: range) -> dict[int, list[float]]:
        """For each budget, the outcome of each seed."""
        of_peer = self.known.setdefault(family, {}).setdefault(peer, {})
        known = {budget: of_peer.setdefault(str(budget), {}) for budget in BUDGETS}
        for budgets in SHARED_RUNS[peer]:
            missing = [s for s in seeds if any(str(s) not in known[budget] for budget in budgets)]
            if not missing:
                continue
            for seed, row in zip(missing, run_peer(peer, family, budgets, missing), strict=True):
                for budget, outcome in zip(budgets, row, strict=True):
                    known[budget][str(seed)] = outcome
            self.save()
        return {budget: [known[budget][str(seed)] for seed in seeds] for budget in BUDGETS}

    def save(self) -> None:
        if self.path:
            # Renamed into place, so that an interrupted run leaves the earlier outcomes whole.
            draft = self.path.with_name(f"{self.path.name}.part")
            draft.write_text(json.dumps(self.known))
            draft.replace(self.path)
