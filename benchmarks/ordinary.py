"""The solver on ordinary black boxes, with half and twice the evaluations of four peers.

A case is a family at a budget. Its figure is the median over seeds of the true value of the answer.
"""

import argparse
import math
import statistics
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import eda_core as eda
from benchmarks.families import FAMILIES, HELD_BACK, TUNED
from benchmarks.harness import report
from benchmarks.ordinary_peers import BUDGETS, PEERS, PeerOutcomes

HALVES = {"tuned": TUNED, "held-back": HELD_BACK}


class Case(NamedTuple):
    family: str
    budget: int
    peers: dict[str, float]
    with_half: float
    with_twice: float | None  # None where half the budget already matched the best peer.

    @property
    def falls_short(self) -> bool:
        best_peer = max(self.peers.values())
        return self.with_twice is not None and not matches(self.with_twice, best_peer)


def matches(ours: float, theirs: float) -> bool:
    # The peers have another NumPy, which may round the same string's value differently.
    return ours >= theirs or math.isclose(ours, theirs, rel_tol=1e-9)


def solver_median(family: str, budget: int, seeds: range) -> float:
    outcomes = []
    for seed in seeds:
        box = FAMILIES[family](seed)
        result = eda.optimize(eda.Function(box.f, box.n), seed=seed, max_evaluations=budget)
        outcomes.append(box.true(result.best_x))
    return statistics.median(outcomes)


def measure(family: str, seeds: range, peer_outcomes: PeerOutcomes) -> Iterator[Case]:
    outcomes = {peer: peer_outcomes.get(family, peer, seeds) for peer in PEERS}
    for budget in BUDGETS:
        peers = {peer: statistics.median(outcomes[peer][budget]) for peer in PEERS}
        with_half = solver_median(family, budget // 2, seeds)
        matched = matches(with_half, max(peers.values()))
        with_twice = None if matched else solver_median(family, 2 * budget, seeds)
        yield Case(family, budget, peers, with_half, with_twice)


def report_targets(half: str, cases: list[Case]) -> None:
    needed = math.ceil(2 * len(cases) / 3)
    for peer in PEERS:
        matched = sum(matches(case.with_half, case.peers[peer]) for case in cases)
        report(
            f"{half}: cases in which half the budget matches {peer}",
            f"{matched}/{len(cases)}",
            f"≥ {needed}",
            matched >= needed,
        )
    short = [f"{case.family} at {case.budget:,}" for case in cases if case.falls_short]
    report(
        f"{half}: cases in which twice the budget falls short of the best peer",
        "; ".join([f"{len(short)}/{len(cases)}", *short]),
        "0",
        not short,
    )


def print_medians(cases: list[Case]) -> None:
    columns = ["family", "budget", *PEERS, "solver, half", "solver, twice"]
    print(f"\n| {' | '.join(columns)} |\n|---|{'--:|' * (len(columns) - 1)}")
    for case in cases:
        medians = [*case.peers.values(), case.with_half, case.with_twice]
        cells = " | ".join("" if median is None else f"{median:,.6g}" for median in medians)
        print(f"| {case.family} | {case.budget:,} | {cells}{' (short)' * case.falls_short} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--half", choices=[*HALVES, "both"], default="both")
    parser.add_argument(
        "--families", nargs="+", choices=FAMILIES, default=FAMILIES, metavar="FAMILY"
    )
    parser.add_argument("--runs", type=int, default=7, help="seeds a case, from 0")
    parser.add_argument(
        "--peers",
        type=Path,
        metavar="FILE",
        help="JSON that keeps the peers' outcomes; delete it after changing a family or a peer",
    )
    parser.add_argument("--peers-only", action="store_true", help="only fill that file")
    args = parser.parse_args()
    chosen = [
        (half, family)
        for half, families in HALVES.items()
        for family in families
        if args.half in (half, "both") and family in args.families
    ]
    if not chosen:
        parser.error(f"none of these families is in the {args.half} half")
    if args.runs < 1:
        parser.error("--runs must be at least 1")
    if args.peers_only and not args.peers:
        parser.error("--peers-only needs --peers")

    seeds, peer_outcomes = range(args.runs), PeerOutcomes(args.peers)
    if args.peers_only:
        for _, family in chosen:
            for peer in PEERS:
                peer_outcomes.get(family, peer, seeds)
        return
    cases: dict[str, list[Case]] = {}
    for half, family in chosen:
        cases.setdefault(half, []).extend(measure(family, seeds, peer_outcomes))
    for half in cases:
        report_targets(half, cases[half])
    for half in cases:
        print_medians(cases[half])


if __name__ == "__main__":
    main()
