"""Convergence and learning curves."""

import numpy as np
import pytest

import gridworld_env as gw
import planners
from tests.gridworld_env.helpers import texts
from tests.worlds import make


def test_convergence_shows_errors_beside_the_bound():
    label = r"_cost in $ and $\oops"
    ax = gw.plot_convergence({label: [[0.0], [1.0], [1.5]]}, gamma=0.6, exact=[2.0])
    np.testing.assert_allclose([line.get_ydata() for line in ax.lines], [[2, 1, 0.5], [2, 1.2, 0.72]])
    assert (ax.get_yscale(), ax.get_legend().get_texts()[0].get_text()) == ("log", label)
    ax.figure.canvas.draw()  # as mathematics, the label would raise here
    assert ax.get_legend().get_window_extent().y1 < ax.get_window_extent().y0


def test_an_exact_run_shows_in_the_convergence_plot():
    ax = gw.plot_convergence({"at once": [[5.0], [2.0], [2.0]], "from the start": [[2.0]]}, gamma=0.5, exact=[2.0])
    bottom, top = ax.get_ylim()
    assert all(bottom < error < top for line in ax.lines[:2] for error in line.get_ydata())
    assert texts(ax) == ["exact"]


def test_no_run_is_called_exact_for_equalling_itself():
    ax = gw.plot_convergence({"cut short": [[-np.inf], [0.0], [1.0], [1.5]]}, gamma=0.5)
    np.testing.assert_array_equal(ax.lines[0].get_ydata(), [np.nan, 1.5, 0.5])
    assert (texts(ax), ax.get_ylabel()) == ([], "largest distance from the last values")
    with pytest.raises(ValueError, match="exact must be a result or 1 values"):
        gw.plot_convergence({"run": [[0.0], [1.0]]}, 0.5, ax)


def test_learning_curves():
    env = make(preset="cliff")
    runs = [planners.q_learning(env, episodes=400, alpha=0.5, seed=seed, checkpoints=[0, 400]) for seed in range(3)]
    (returns,) = (ax := gw.plot_learning({"Q": runs}, smooth=2)).lines
    mean = np.mean([run.returns for run in runs], axis=0)
    np.testing.assert_allclose(returns.get_ydata(), [mean[0], *(mean[1:] + mean[:-1]) / 2])
    assert mean[0] < ax.get_ylim()[0] < returns.get_ydata()[40:].min()
    (regret,) = (ax := gw.plot_learning({"Q": runs}, show="regret")).lines
    assert (regret.get_xydata().tolist(), texts(ax)) == ([[0, np.inf], [400, 0]], ["\N{INFINITY}"])
    (steps,) = gw.plot_learning({"Q": runs}, show="steps", smooth=1).lines
    np.testing.assert_allclose(steps.get_ydata(), np.mean([run.steps for run in runs], axis=0))
    with pytest.raises(ValueError, match="no regret to show"):
        gw.plot_learning({"Q": planners.sarsa(env, episodes=5, checkpoints=0)}, show="regret")
    with pytest.raises(ValueError, match="same episodes and checkpoints"):
        gw.plot_learning({"Q": [*runs, planners.sarsa(env, episodes=5)]})
    with pytest.raises(ValueError, match="must be a learner's result"):
        gw.plot_learning({"VI": planners.solve(env)})


@pytest.mark.parametrize("show", ["returns", "steps"])
def test_plain_arrays_are_drawn_as_results_are(show):
    runs = [planners.sarsa(make(), episodes=60, seed=seed) for seed in range(3)]
    own = [getattr(run, show) for run in runs]
    for results, numbers in ((runs, own), (runs, np.array(own)), (runs[0], own[0].tolist())):
        expected = gw.plot_learning({"a": results}, show=show, smooth=5).lines[0].get_xydata()
        assert np.array_equal(gw.plot_learning({"a": numbers}, show=show, smooth=5).lines[0].get_xydata(), expected)


def test_a_lone_array_needs_no_label():
    ax = gw.plot_learning([np.inf, 2, 0], show="regret")
    assert (ax.lines[0].get_xydata().tolist(), ax.get_legend()) == ([[1, np.inf], [2, 2], [3, 0]], None)


@pytest.mark.parametrize("numbers", [[], 3, "text", [[1, 2], [1]], np.zeros((2, 2, 2)), {1: 2}, [1, np.nan]])
def test_arrays_that_are_no_curves(numbers):
    with pytest.raises(ValueError, match=r"\(seeds, episodes\)|nan in episode 2"):
        gw.plot_learning({"mine": numbers})


def test_a_table_could_lie_either_way():
    pandas = pytest.importorskip("pandas")
    table = pandas.DataFrame({"seed 0": [1, 2, 3], "seed 1": [2, 3, 4]})
    assert gw.plot_learning(table["seed 0"]).lines[0].get_ydata().tolist() == [1, 2, 3]
    with pytest.raises(ValueError, match="seeds or episodes"):
        gw.plot_learning(table)


def test_the_median_regret_lies_between_the_middle_seeds():
    ax = gw.plot_learning([[1, 1], [2, 2], [3, np.inf], [10, np.inf]], show="regret")
    assert ax.lines[0].get_ydata().tolist() == [2.5, np.inf]


def test_a_prediction_has_an_error_and_no_regret():
    run = planners.td_prediction(make(), np.full((16, 4), 0.25), episodes=20, seed=0)
    assert gw.plot_learning(run, show="error").lines[0].get_ydata().tolist() == run.error.tolist()
    with pytest.raises(ValueError, match="has no regret"):
        gw.plot_learning(run, show="regret")
