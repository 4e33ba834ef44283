"""The export, read back by iohinspector."""

import iohinspector
import pytest

from orchestration.analysis import tables
from orchestration.analysis.view import StudyView
from orchestration.report.ioh import export_ioh
from orchestration.store import Store

from .conftest import MARKUP, ODD


def exported(home, study, folder):
    with Store(home) as store:
        written = export_ioh(StudyView(store, study), folder).trials
        trials = tables.table(store, study, "trials").query("stop != 'failed'")
    manager = iohinspector.DataManager()
    manager.add_folder(str(folder))
    assert written == len(manager.overview) == len(trials)
    return manager, trials


@pytest.mark.parametrize("study", ["pooled", "searches", MARKUP], ids=["pooled", "searches", "odd"])
def test_every_trial_comes_back(home, tmp_path, study):
    manager, trials = exported(home, study, tmp_path)
    found = []
    for data_set in manager.data_sets:
        for scenario in data_set.scenarios:
            data = scenario.load().to_pandas().groupby("run_id")
            assert len(data) == len(scenario.runs)
            for run, (_, own) in zip(scenario.runs, data, strict=True):
                sign = 1 if data_set.function.maximization else -1
                assert (sign * own.raw_y).round(9).is_monotonic_increasing
                assert own.evaluations.is_monotonic_increasing and own.evaluations.is_unique
                assert own.set_index("evaluations").raw_y[run.best.evals] == run.best.y
                x = "".join(map(str, run.best.x))
                found.append((own.evaluations.iloc[-1], own.raw_y.iloc[-1], run.best.evals, x))
    expected = trials[["evaluations", "best_f", "evaluations_to_best", "best_x"]]
    assert sorted(found) == sorted(expected.itertuples(index=False, name=None))


def test_algorithms_functions_and_instances_are_told_apart(home, tmp_path):
    overview = exported(home, "pooled", tmp_path / "pooled")[0].overview
    assert set(overview["algorithm_name"]) == {"UMDA, N = 20*n", "FDA, N = 20*n"}
    assert (set(overview["function_name"]), set(overview["dimension"])) == ({"Dec3"}, {9, 12, 15})
    assert set(overview["instance"]) == set(range(1, 9))

    manager, _ = exported(home, MARKUP, tmp_path / "odd")
    assert f"{ODD}.py:count" in manager.overview["function_name"]
    assert manager.overview["function_id"].n_unique() == 3
    # iohinspector would evaluate these.
    assert not any(each.experiment_attributes for each in manager.data_sets)
