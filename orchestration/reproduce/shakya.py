"""The figures that Shakya publishes, each beside ours.

S. Shakya, "Estimation of Distribution Algorithm based on Markov Random Fields", slides, The Robert
Gordon University, 2006.
"""

from collections.abc import Iterator, Sequence

from orchestration.analysis.samples import Sample
from orchestration.analysis.view import StudyView
from orchestration.reproduce.measures import (
    PaperResult,
    chance_to_win,
    mean,
    one,
    running_time,
    success,
)
from orchestration.reproduce.verdicts import NON_NEGATIVE, Published, Row, Span

# The slides do not count their runs. The GA's 99.1 ± 9 on Six Peaks is 99 times 100 and one 10.
_RUNS = 100
_PLOT = Published("a plot")
_TUNED = "Each algorithm has its best settings from shakya/sweep, on new seeds."
_NAMES = {
    "ga": "GA",
    "umda": "UMDA",
    "pbil": "PBIL",
    "deum_pv": "DEUMpv",
    "deum_d": "DEUMd",
    "isdeum_metropolis": "Metropolis",
    "isdeum_gibbs": "Gibbs",
}


def _plotted(samples: Sequence[Sample], sized: bool = False) -> Iterator[Row]:
    for sample in samples:
        case = _NAMES[sample.settings["algorithm"]] + f" n={sample.settings['n']}" * sized
        yield Row(case, "success", _PLOT, success(sample, _RUNS))
        if sample.successes:
            yield Row(case, "expected evaluations", _PLOT, running_time(sample))


def _onemax(view: StudyView) -> Iterator[Row]:
    yield from _plotted([each for each in view.grid if each.settings["stop.max_generations"] > 1])
    published = Published("found", Span(0.95, 1))
    for intercept, model in (False, "as on slide 32"), (True, "with a constant"):
        sample = one(view.grid, **{"stop.max_generations": 1}, intercept=intercept)
        case = f"DEUMd N=1.5n, {model}"
        yield Row(case, "success in generation 1", published, success(sample, _RUNS))


def _f6(view: StudyView) -> Iterator[Row]:
    return _plotted(view.grid)


def _against_univariate(view: StudyView) -> Iterator[Row]:
    yield from _plotted(view.grid)
    better = Published.above("significantly better", 0.5)
    for rival in "umda", "pbil":
        ours = chance_to_win(one(view.grid, algorithm="deum_d"), one(view.grid, algorithm=rival))
        yield Row("DEUMd", f"wins against {_NAMES[rival]}", better, ours)


def _trap(view: StudyView) -> Iterator[Row]:
    yield from _plotted([one(view.grid, algorithm=each) for each in ("ga", "umda", "pbil")])
    never = Published("no solution", Span(0, 0))
    yield Row("DEUMpv", "success", never, success(one(view.grid, algorithm="deum_pv"), _RUNS))
    slow, fast = sorted(
        (each for each in view.grid if each.settings["algorithm"] == "deum_d"),
        key=lambda each: each.settings["algorithm.cooling"],
    )
    yield Row("DEUMd, fast cooling", "success", Published("deceived"), success(fast, _RUNS))
    case = "DEUMd, slow cooling"
    yield Row(case, "success", Published.above("finds it", 0), success(slow, _RUNS))
    yield Row(case, "wins against fast", Published.above("better", 0.5), chance_to_win(slow, fast))


# For GA, UMDA, PBIL and DEUMd: the mean and, after a slash, the standard deviation.
_SLIDE_47 = {
    "checkerboard": {
        "best_f": "254.68/4.39 233.79/9.2 243.5/8.7 254.1/5.17",
        "evaluations": "427702.2/1098959.3 50228.2/9127 191476.8/37866.65 33994/13966.75",
    },
    "equalproducts": {
        "best_f": "211.59/1058.47 5.03/18.29 9.35/43.36 2.14/6.56",
        "evaluations": "1000000/0 1000000/0 1000000/0 1000000/0",
    },
    "colville": {
        "best_f": "0.61/1.02 40.62/102.26 2.69/2.54 0.61/0.77",
        "evaluations": "1000000/0 62914.56/6394.58 1000000/0 1000000/0",
    },
    "sixpeaks": {
        "best_f": "99.1/9 98.58/3.37 99.81/1.06 100/0",
        "evaluations": "49506/4940 121333.76/14313.44 58210/3659.15 26539/1096.45",
    },
}


def _slide_47(view: StudyView) -> Iterator[Row]:
    for problem, columns in _SLIDE_47.items():
        for column, entries in columns.items():
            for algorithm, entry in zip(
                ("ga", "umda", "pbil", "deum_d"), entries.split(), strict=True
            ):
                figure, deviation = entry.split("/")
                sample = one(view.grid, problem=problem, algorithm=algorithm)
                ours = mean(sample, column, _RUNS, float(deviation)).within(NON_NEGATIVE)
                # Ours are a sweep's best: other settings explain a worse value, not a better one.
                worse = Span(high=ours.ours.value) if sample.sign > 0 else Span(ours.ours.value)
                readings = {"worse settings": worse}
                if column == "evaluations":
                    readings = {"another stopping rule": Span()}
                elif problem == "equalproducts":
                    readings = {"another instance": Span()}
                case = f"{problem} {_NAMES[algorithm]}"
                measure = "fitness" if column == "best_f" else column
                published = Published.number(figure)
                if figure == "1000000":  # Our budget is taken from it, so a match proves nothing.
                    published = Published(f"{figure}, the budget")
                yield Row(case, measure, published, ours, readings)


def _ising(view: StudyView) -> Iterator[Row]:
    return _plotted(view.grid, sized=True)


RESULTS = [
    PaperResult(
        "shakya/onemax",
        "Shakya, slides 33, 42 and 48: OneMax",
        f"{_TUNED} n is 180. Slide 48's 'found' is read as at least 95 runs of 100.",
        _onemax,
    ),
    PaperResult(
        "shakya/f6", "Shakya, slides 34 and 43: F6", f"{_TUNED} 44 bits, in Gray code.", _f6
    ),
    PaperResult("shakya/plateau", "Shakya, slides 44 and 48: Plateau", _TUNED, _against_univariate),
    PaperResult(
        "shakya/checkerboard", "Shakya, slides 45 and 48: Checkerboard", _TUNED, _against_univariate
    ),
    PaperResult("shakya/trap", "Shakya, slides 35, 46 and 48: Trap", _TUNED, _trap),
    PaperResult(
        "shakya/slide47",
        "Shakya, slide 47: four algorithms on four problems",
        f"{_TUNED} Equal products and Colville are minimised.",
        _slide_47,
    ),
    PaperResult(
        "shakya/ising",
        "Shakya, slides 56 and 61: Is-DEUM on spin glasses",
        "Each sampler has its best settings from shakya/sweep_ising, on new instances.",
        _ising,
    ),
]
