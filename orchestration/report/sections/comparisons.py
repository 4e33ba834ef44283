"""Algorithms, and settings of one algorithm, compared in pairs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from orchestration.analysis.labels import grouped, identity, of_algorithm, of_task
from orchestration.analysis.paired import LEVEL, Comparison, compare, holm
from orchestration.analysis.samples import CUT_BY_DEFAULT, READS_SUB_FUNCTIONS, Sample
from orchestration.analysis.view import StudyView
from orchestration.report import style
from orchestration.report.panels import chunks, side_by_side
from orchestration.report.parts import Picture, Section, setting_headings

# Among more algorithms than this, only the leader is compared with the rest.
ALL_PAIRS = 8
_ROWS = 15
_BLANK = {"fc": "white", "lw": 0, "pad": 0.5}


@dataclass
class Match:
    first: Sample
    second: Sample
    result: Comparison
    family: int = 1
    adjusted: float = 1.0

    @property
    def is_fair(self) -> bool:
        """Evaluations say nothing of an algorithm that reads the sub-functions instead."""
        return self.first.reads_sub_functions == self.second.reads_sub_functions

    @property
    def same_start(self) -> bool:
        samples = self.first, self.second
        sizes = [[cell.settings["population"] for cell in each.cells] for each in samples]
        return sizes[0] == sizes[1] and all(each.finished["shared_start"].all() for each in samples)

    @property
    def same_size(self) -> bool:
        return self.first.settings["population"] == self.second.settings["population"]

    @property
    def verdict(self) -> str:
        result = self.result
        if self.first.pending or self.second.pending:
            return "unfinished"
        if not self.is_fair:
            reader = "B" if self.second.reads_sub_functions else "A"
            return f"not ranked: only {reader} {READS_SUB_FUNCTIONS}"
        if result.least_p * self.family > LEVEL:
            return "too few instances" if result.instances > 1 else "too few trials"
        if self.adjusted <= LEVEL:
            return "A is better" if result.effect.value > 0.5 else "B is better"
        if self.first.cut_by_default or self.second.cut_by_default:
            return f"undecided: {CUT_BY_DEFAULT}"
        return "no difference shown"

    def task(self, key: str) -> bool:
        if key.startswith("search."):
            return self.first.settings.get(key) == self.second.settings.get(key)
        return of_task(key) or (key == "population" and self.same_size)

    def method(self, key: str) -> bool:
        return not self.task(key)


def matches_of(samples: Sequence[Sample]) -> list[Match]:
    """The comparisons. Those on one problem, at one population size, are a family."""
    matches, seen = [], set()
    for group in side_by_side([sample for sample in samples if sample.begun]):
        if len({identity(each.given, of_algorithm) for each in group}) < 2:
            continue
        sign = next((each.sign for each in group if each.sign), 1.0)
        kinds = grouped(group, lambda each: each.reads_sub_functions)
        pairs = list(combinations(group, 2))
        if len(group) > ALL_PAIRS:
            pairs = [pair for kind in kinds for pair in _led(kind, sign)]
        # The leader is chosen by the data, so every pair counts, tested or not.
        family = sum(math.comb(len(kind), 2) for kind in kinds)
        new = [
            Match(*pair, compare(pair[0].attempts, pair[1].attempts, sign), family)
            for pair in pairs
            if pair not in seen
        ]
        fair = [match for match in new if match.is_fair]
        for match, p in zip(fair, holm([each.result.p for each in fair], family), strict=True):
            match.adjusted = float(p)
        seen.update(pairs)
        matches += new
    return matches


def _led(group: list[Sample], sign: float) -> list[tuple[Sample, Sample]]:
    def merit(sample: Sample) -> tuple[Any, ...]:
        ert, value = np.nan_to_num([-sample.ert.value, sign * sample.best_f.value], nan=-np.inf)
        return not sample.doubts, ert, value

    leader = max(group, key=merit)
    return [(leader, other) for other in group if other is not leader]


def section(view: StudyView) -> Section:
    found = Section("comparisons", "Comparisons")
    matches = matches_of(view.rivals)
    ranked = [match for match in matches if match.is_fair and match.result.effect.bounded]
    blocks = [
        block
        for group in grouped(ranked, lambda match: view.names.of(match.first, match.task))
        for block in chunks(group, _ROWS)
    ]
    pages: list[list[Sequence[Match]]] = []
    for block in blocks:
        if not pages or sum(len(each) + 1 for each in [*pages[-1], block]) > _ROWS + 1:
            pages.append([])
        pages[-1].append(block)
    found.add_gallery(
        "effects",
        "Effect sizes",
        "The chance that a trial of A beats one of B, a tie being half a win: 0.5 is no "
        "difference. Bars are 95% intervals, each by itself. A point is filled if the difference "
        "is significant after the correction.",
        pages,
        lambda page: _picture(view, page),
    )
    found.add_table(
        "comparisons",
        "Tests",
        "Fewer evaluations to the target win. A trial that a limit cut off loses only to a success "
        "within its own length, and of two unsuccessful trials the better value wins. Wins and "
        "ties count the pairs of trials with the same index. The test is two-sided: Wilcoxon's "
        "rank-sum test on the trials of one instance, and his signed-rank test across several. A "
        "trial that failed, or that the default limit on generations cut off, counts against the "
        f"leader. Holm's correction, at the level {LEVEL}, covers the comparisons on one problem. "
        '"Too few" means that no outcome could have been significant. '
        "A search stands at its own answer: its trials are those of a size that it tried near "
        "there, with their evaluations scaled in proportion. "
        f"Among more than {ALL_PAIRS} algorithms, the one with the least ERT, or else the best "
        "value, is set against the rest.",
        [_row(view, match) for match in matches],
        setting_headings(view.names.keys, lambda key: not of_algorithm(key))
        | {"a": "A", "b": "B", "wins": "A wins", "ties": "ties", "losses": "B wins"}
        | {
            "start": "first strings",
            "failed": "failed",
            "instances": "instances",
            "effect": "effect",
        }
        | {"p": "p", "p_holm": "p (Holm)", "verdict": "verdict"},
    )
    return found


def _row(view: StudyView, match: Match) -> dict[str, Any]:
    result = match.result
    row = {key: value for key, value in match.first.given.items() if match.task(key)}
    row |= {"a": view.names.of(match.first, match.method)}
    row |= {"b": view.names.of(match.second, match.method)}
    if match.is_fair:
        row |= {"wins": result.wins, "ties": result.ties, "losses": result.losses}
        row |= {"start": "the same" if match.same_start else None, "failed": result.failed or None}
        row |= {"instances": result.instances if result.instances > 1 else None}
        row |= result.effect.columns("effect") | {"p": result.p, "p_holm": match.adjusted}
    return row | {"verdict": match.verdict}


def _picture(view: StudyView, blocks: Sequence[Sequence[Match]]) -> Picture:
    """A stands to the right and B to the left, and a point lies towards the winner."""
    rows = sum(len(block) + 1 for block in blocks)
    sides = [
        [
            style.wrapped(view.names.of(each, match.method), 26)
            for each in (match.first, match.second)
        ]
        for block in blocks
        for match in block
    ]
    lines = max(label.count("\n") + 1 for pair in sides for label in pair)
    (ax,) = style.new_axes(
        "chance that A beats B", "", width=1.4, height=rows * (0.05 + 0.135 * lines)
    )
    place, row, labels = ax.get_yaxis_transform(), 0, iter(sides)
    text: dict[str, Any] = {"transform": place, "va": "center", "size": 8.5, "linespacing": 1.05}
    for block in blocks:
        heading = style.wrapped(view.names.of(block[0].first, block[0].task), 60).replace("\n", " ")
        ax.text(0.5, row, heading, ha="center", weight="bold", bbox=_BLANK, **text)
        for match in block:
            row += 1
            first, second = next(labels)
            ax.text(-0.03, row, second, ha="right", **text)
            ax.text(1.03, row, first, ha="left", **text)
            value, low, high = match.result.effect
            colour = style.COLOURS[0]
            ax.plot([low, high], [row, row], color=colour, lw=0.9, zorder=4)
            face = colour if match.verdict.endswith("better") else "white"
            ax.plot(value, row, "o", color=colour, mfc=face, zorder=5)
        row += 1
    ax.axvline(0.5, color=style.GREY, lw=0.5, ls=(0, (2, 2)), zorder=1)
    ax.set(xlim=(-0.04, 1.04), ylim=(rows - 0.4, -0.6), yticks=[])
    ax.set_xticks([1, 0.5, 0], ["1\nA better", "0.5\n", "0\nB better"])
    ax.spines["left"].set_visible(False)
    style.add_key(ax, "significant", marker="o", color=style.COLOURS[0], ls="")
    style.add_key(ax, "not shown to differ", marker="o", color=style.COLOURS[0], mfc="white", ls="")
    return Picture.of("A is on the right, B on the left", ax.figure)
