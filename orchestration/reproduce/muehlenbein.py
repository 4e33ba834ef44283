"""The figures that Mühlenbein and Höns publish, each beside ours.

H. Mühlenbein and R. Höns, "The Estimation of Distributions and the Minimum Relative Entropy
Principle", Evolutionary Computation 13(1), 2005.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from orchestration.analysis.samples import Sample
from orchestration.analysis.view import StudyView
from orchestration.reproduce.measures import (
    PaperResult,
    chance_to_win,
    mean_count,
    mean_noted,
    n95,
    one,
    success,
    trusted,
)
from orchestration.reproduce.verdicts import (
    SHARES,
    Estimate,
    Published,
    Row,
    Span,
    expect_geometric_mean,
    expect_rate,
)

_NAMES = {"dec5": "Dec5", "isopeak": "IsoPeak", "sat": "3-SAT"}
_RUNS_FOR_95 = 20
_NINETEEN_OF_TWENTY = Published("19 or 20 of 20", Span(0.95, 1))


def _of_one(happened: bool) -> Published:
    return Published(f"{happened:d} of 1", Span(float(happened), float(happened)))


# By n, for generations 1 to 7.
_TABLE_1 = {
    30: {
        "max_probability": "5.6e-6 4.0e-4 2.8e-3 5.9e-2 9.7e-2 1.8e-1 4.0e-1",
        "optimum_probability": "1.4e-7 3.5e-6 7.7e-5 4.7e-4 1.9e-2 1.2e-1 4.0e-1",
    },
    60: {
        "max_probability": "1.2e-12 3.5e-10 3.0e-8 2.0e-6 9.3e-5 1.2e-3 1.1e-2",
        "optimum_probability": "1.6e-16 9.5e-13 2.7e-10 1.2e-7 4.1e-5 9.5e-4 1.1e-2",
    },
}


def _table_1(view: StudyView) -> Iterator[Row]:
    for n, columns in _TABLE_1.items():
        sample = one(view.grid, n=n)
        # A probability of 0 stays 0, and the paper shows runs that kept the optimum.
        histories = [history for _, history in sample.histories(len(sample.attempts))]
        keeps = [each["optimum_probability"][-1] > 0 for each in histories]
        ours = trusted(expect_rate(keeps, None, runs=1), sample)
        yield Row(f"n={n}", "optimum is kept", _of_one(True), ours)
        kept = [each for each in compress(histories, keeps) if len(each["generation"]) > 7]
        for key, figures in columns.items():
            for generation, figure in enumerate(figures.split(), 1):
                ours = expect_geometric_mean([each[key][generation] for each in kept], runs=1)
                ours = trusted(ours.within(SHARES), sample)
                case, measure = f"n={n} generation {generation}", key.replace("_", " ")
                yield Row(
                    case, measure, Published.number(figure), trusted(ours.within(SHARES), sample)
                )


# α, then for n = 25, 50 and 100 the rows and the arcs.
_TABLE_2 = [
    (1, (200, 400, 800), "0.3 0.4 0.8"),
    (0.75, (200, 400, 800), "1.5 3.4 6.5"),
    (0.5, (200, 400, 800), "7.1 17.2 45.8"),
    (0.25, (200, 400, 800), "38.4 89.4 197.6"),
    (0.1, (200, 400, 800), "113.1 254.7 536.5"),
    (0.5, (10_000, 10_000, 10_000), "0.5 4.3 10.9"),
]


def _table_2(view: StudyView) -> Iterator[Row]:
    for alpha, sizes, figures in _TABLE_2:
        for parents in (8, 6) if alpha == 0.1 else (8,):
            for n, size, figure in zip((25, 50, 100), sizes, figures.split(), strict=True):
                sample = one(view.grid, n=n, population=size, alpha=alpha, max_parents=parents)
                case = f"α={alpha} n={n} N={size}" + ", 6 parents" * (parents == 6)
                yield Row(case, "arcs", Published.number(figure), mean_count(sample, "arcs", 1, 10))


# The population for each n, where the paper does not call it too large.
_TABLE_3: dict[tuple[str, str], dict[int, int | None]] = {
    ("fda", "dec5"): {25: 400, 50: 600, 100: 800, 200: 1200},
    ("fda", "isopeak"): {25: 250, 51: 700, 101: 500, 201: 3500},
    ("lfda", "dec5"): {25: 3500, 50: 18_000, 100: None, 200: None},
    ("lfda", "isopeak"): {25: 900, 51: 5000, 101: None, 201: None},
}


def _table_3(view: StudyView) -> Iterator[Row]:
    for (algorithm, problem), sizes in _TABLE_3.items():
        for n, size in sizes.items():
            case = f"{algorithm.upper()} {_NAMES[problem]} n={n}"
            cell = {"algorithm": algorithm, "problem": problem, "n": n}
            sample = one(view.grid, **cell)
            measure = f"success at N={sample.settings['population']}"
            published = _NINETEEN_OF_TWENTY if size else Published("too large")
            if size:
                ours = n95(one(view.answers, **cell), _RUNS_FOR_95)
                yield Row(case, "N95", Published.number(str(size)), ours)
            yield Row(case, measure, published, success(sample, _RUNS_FOR_95))


class _Run(NamedTuple):
    """A line of table 4. Each entry is, for one generation, `true(all)`."""

    problem: str
    n: int
    population: int
    solved: bool
    arcs: str
    pairs: str
    alpha: float | None = None


_TABLE_4 = [
    _Run("dec5", 50, 1000, False, "3(28) 5(38) 4(34)", "3(50) 7(50) 6(50)"),
    _Run("dec5", 50, 5000, False, "2(12) 2(20) 3(23)", "3(50) 6(50) 6(50)"),
    _Run("dec5", 50, 10_000, False, "0(2) 4(14) 6(20)", "4(50) 5(50) 12(50)"),
    _Run("dec5", 50, 30_000, False, "28(68) 63(95) 79(105)", "20(50) 37(50) 68(70)"),
    _Run("isopeak", 25, 500, True, "16(23) 19(23) 22(28)", "21(28) 23(28) 24(28)"),
    _Run("isopeak", 25, 5000, True, "34(39) 36(39)", "36(40) 36(40)"),
    # This line goes on with 13(18) and 35(70), for a later generation that it does not name.
    _Run("isopeak", 49, 2000, False, "44(47) 54(59)", "60(70) 62(70)"),
    _Run("isopeak", 49, 5000, True, "58(63) 66(73) 69(74)", "69(80) 73(80) 75(80)"),
    _Run("isopeak", 75, 5000, True, "77(85) 90(97) 98(105)", "103(115) 109(115) 112(115)"),
    _Run("sat", 20, 100, True, "55(65) 30(47)", "90(120) 90(120)"),
    _Run("sat", 20, 500, True, "63(81) 65(82) 57(70)", "90(120) 94(120) 95(120)"),
    _Run("sat", 20, 5000, True, "101(108)", "115(120)"),
    _Run(
        "sat", 50, 30_000, False, "131(138) 131(141) 114(135)", "175(200) 158(200) 135(200)", 0.25
    ),
    _Run("sat", 50, 30_000, True, "183(288) 195(254) 180(225)", "180(200) 184(200) 158(200)", 0.1),
]


def _table_4(view: StudyView) -> Iterator[Row]:
    for run in _TABLE_4:
        arcs, pairs = (
            [entry.removesuffix(")").split("(") for entry in text.split()]
            for text in (run.arcs, run.pairs)
        )
        row = partial(_row_of_table_4, view, run)
        yield row("success", _of_one(run.solved), int(pairs[0][1]), partial(success, runs=1))
        for generation, (learned, ranked) in enumerate(zip(arcs, pairs, strict=True), 1):
            for key, figure in zip(
                ("true_arcs", "arcs", "true_pairs"), learned + ranked[:1], strict=True
            ):
                measure = partial(mean_count, key=key, generation=generation, runs=1)
                name = f"{key.replace('_', ' ')} {generation}"
                yield row(name, Published.number(figure), int(ranked[1]), measure)


def _row_of_table_4(
    view: StudyView,
    run: _Run,
    name: str,
    published: Published,
    pairs: int,
    measure: Callable[[Sample], Estimate],
) -> Row:
    case = f"{_NAMES[run.problem]} n={run.n} N={run.population}"
    # The caption gives τ and α only for the larger formulas. The first value is the usual one.
    choices: dict[str, dict[str, Any]] = {f"τ={tau}": {"tau": tau} for tau in (0.3, 0.1)}
    if run.problem == "sat":
        alphas = [run.alpha] if run.alpha else [0.5, 0.25, 0.1]
        choices = {f"α={alpha}": {"alpha": alpha} for alpha in alphas}
        case += f" α={run.alpha}" * bool(run.alpha)
    cell = {"n": run.n, "population": run.population, "track_pairs": pairs}
    found = {label: measure(one(view.grid, **cell, **each)) for label, each in choices.items()}
    usual = found.pop(next(iter(choices)))
    return Row(case, name, published, usual, {label: e.expected for label, e in found.items()})


def _figure_4(view: StudyView) -> Iterator[Row]:
    for alpha in 0.25, 0.5, 1:
        for key, measure in ("complexity", "complexity"), ("log_likelihood", "log-likelihood"):
            ours = mean_noted(one(view.grid, alpha=alpha), key, 1, runs=1)
            yield Row(f"α={alpha}", f"final {measure}", Published("a plot"), ours)


def _sat(view: StudyView) -> Iterator[Row]:
    for algorithm in "fda", "lfda":
        name, cell = algorithm.upper(), partial(one, view.grid, algorithm=algorithm)
        small = cell(n=20)
        yield Row(
            f"{name} n=20 N=250",
            "success",
            _NINETEEN_OF_TWENTY,
            success(small, _RUNS_FOR_95),
            {"an easy formula": _on_easiest_formula(small)},
        )
        plain, helped = (
            cell(n=50, population=250, local_search=search) for search in ("none", "kernighan_lin")
        )
        yield Row(f"{name} n=50 N=250", "success", Published("very difficult"), success(plain, 1))
        yield Row(
            f"{name} n=50 N=250",
            "wins with KL against without",
            Published.above("substantially better", 0.5),
            chance_to_win(helped, plain),
        )
        large = success(cell(n=250), 1)
        yield Row(f"{name} n=250 N=600 KL", "success", Published("no difficulties"), large)
    for tau, alpha, solved in (0.3, 0.5, False), (0.03, 0.1, True):
        sample = one(view.grid, population=30_000, tau=tau, alpha=alpha)
        case = f"LFDA n=50 N=30000 τ={tau} α={alpha}"
        yield Row(case, "success", _of_one(solved), success(sample, 1))


def _on_easiest_formula(sample: Sample) -> Span | None:
    runs = sample.finished
    each = [runs["success"][runs["unit"] == unit] for unit in np.unique(runs["unit"])]
    return expect_rate(max(each, key=np.mean, default=[]), None, _RUNS_FOR_95).expected


RESULTS = [
    PaperResult(
        "muehlenbein/table1",
        "Mühlenbein and Höns, table 1: FDA's probabilities on Dec3",
        "The paper shows one run for each n. Ours are geometric means over the runs that, like "
        "those, still give the optimum a chance in generation 7.",
        _table_1,
    ),
    PaperResult(
        "muehlenbein/table2",
        "Mühlenbein and Höns, table 2: arcs learned from uniform bits",
        "The paper has means of 10 runs, and names a limit of 8 parents. Its line for α=0.1 is "
        "compared a second time, with a limit of 6.",
        _table_2,
    ),
    PaperResult(
        "muehlenbein/table3",
        "Mühlenbein and Höns, table 3: the population for 95% success",
        "The paper judges by 20 runs. IsoPeak needs an odd n, so 51, 101 and 201 stand for its "
        "50, 100 and 200.",
        _table_3,
    ),
    PaperResult(
        "muehlenbein/table4",
        "Mühlenbein and Höns, table 4: the networks that LFDA learns",
        "The paper shows single runs. A measure ends in its generation; true pairs are those of "
        "largest mutual information that share a sub-function. Ours use τ=0.3 and α=0.5 where "
        "the paper does not say, and n+1 for IsoPeak.",
        _table_4,
    ),
    PaperResult(
        "muehlenbein/figure4",
        "Mühlenbein and Höns, figure 4: the learner's path in BIC space",
        "The paper does not name its function. Ours is IsoPeak with n=25, in generation 1.",
        _figure_4,
        gallery="bic-path",
    ),
    PaperResult(
        "muehlenbein/sat",
        "Mühlenbein and Höns, sections 7.2 and 8: 3-SAT",
        "The paper does not name its formulas. KL is Kernighan-Lin search.",
        _sat,
    ),
]
