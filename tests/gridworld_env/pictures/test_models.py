"""Plots of models that are not maps."""

import numpy as np
import pytest

import gridworld_env as gw
import planners
from planners import MDP, problems
from tests.gridworld_env.helpers import texts


def model(states, actions=("$a^", "b$")):
    """The last action is the best everywhere."""
    return MDP.from_function(
        lambda state, action: [(1, state, actions.index(action))], list(states), actions, gamma=0.5
    )


def ticks(axis):
    return [label.get_text() for label in axis.get_ticklabels()]


def test_states_that_are_numbers_make_a_line_without_the_endings():
    gambler = problems.gambler(goal=8)
    solution = planners.solve(gambler)
    for form in (solution, solution.values, solution.value, {s: solution.value(s) for s in range(8, 0, -1)}):
        (line,) = gw.plot_values(gambler, form).lines
        assert line.get_xydata().tolist() == [[s, solution.value(s)] for s in range(1, 8)]
    for form in (solution, solution.policy, solution.action):
        (line,) = gw.plot_policy(gambler, form).lines
        assert line.get_xydata().tolist() == [[s, solution.action(s)] for s in range(1, 8)]
    ax = gw.plot_values(gambler, solution, numbers=".1f", colorbar="chance", vmin=0, vmax=1)
    assert (texts(ax)[3], ax.get_ylabel(), ax.get_ylim()) == ("0.4", "chance", (0, 1))


def test_a_line_goes_by_size_and_names_the_actions():
    mdp = model([2.5, -1.0, 0.5])
    ax = gw.plot_policy(mdp, {2.5: "$a^", -1.0: "b$"})
    ax.figure.canvas.draw()
    np.testing.assert_array_equal(ax.lines[0].get_xydata(), [[-1, 1], [0.5, np.nan], [2.5, 0]])
    assert ticks(ax.yaxis) == ["$a^", "b$"]


def test_every_tie_gets_a_dot():
    gambler = problems.gambler()
    (dots,) = gw.plot_policy(gambler, planners.solve(gambler).optimal_actions).collections
    assert [stake for capital, stake in dots.get_offsets().tolist() if capital == 51] == [1, 49]


def test_pairs_make_a_heat_map_with_the_actions_labels():
    cars = problems.car_rental(max_cars=6, max_move=2)
    solution = planners.solve(cars)
    (image,) = gw.plot_values(cars, solution).images
    assert np.array_equal(image.get_array(), solution.values.reshape(7, 7))
    assert (image.origin, list(image.get_extent())) == ("lower", [-0.5, 6.5, -0.5, 6.5])
    ax = gw.plot_policy(cars, solution)
    moved = [solution.action(state) for state in cars.states]
    assert [int(text.replace("\N{MINUS SIGN}", "-")) for text in texts(ax)] == moved
    assert ticks(ax.child_axes[0].yaxis) == ["\N{MINUS SIGN}2", "\N{MINUS SIGN}1", "0", "1", "2"]


def test_pairs_of_any_labels_and_policies_in_any_form():
    pandas = pytest.importorskip("pandas")
    mdp = model([("low$^", 10), ("high$", 10), ("low$^", 500)])
    ax = gw.plot_policy(mdp, [[1, 1], [0, 1], [0, 0]])
    ax.figure.canvas.draw()
    assert (texts(ax), ticks(ax.yaxis), ticks(ax.xaxis)) == (["$a^/b$", "b$", ""], ["low$^", "high$"], ["10", "500"])
    reordered = model(mdp.states[::-1], ("b$", "$a^"))
    assert texts(gw.plot_policy(mdp, planners.solve(reordered))) == ["$a^"] * 3
    assert texts(gw.plot_policy(mdp, planners.soft_value_iteration(mdp))) == ["b$"] * 3
    assert texts(gw.plot_policy(mdp, lambda state: {"$a^": 0.7, "b$": 0.3})) == ["$a^"] * 3
    assert texts(gw.plot_values(mdp, pandas.Series({("high$", 10): 7}))) == ["", "7", ""]


def test_a_layer_picks_a_slice_of_longer_states():
    blackjack = problems.blackjack()
    solution = planners.solve(blackjack)
    (image,) = gw.plot_policy(blackjack, solution, layer=1).images
    assert list(image.get_extent()) == [0.5, 10.5, 11.5, 21.5]
    hits = [[solution.action((total, card, 1)) for card in range(1, 11)] for total in range(12, 22)]
    assert image.get_array().tolist() == hits
    for layer in (None, 2):
        with pytest.raises(ValueError, match="layer= must give the rest, such as"):
            gw.plot_policy(blackjack, solution, layer=layer)


@pytest.mark.parametrize(
    ("states", "plot", "data", "arguments", "message"),
    [
        (["a", "b"], gw.plot_values, [0, 0], {}, "all numbers or all pairs"),
        ([0, (1, 2)], gw.plot_values, [0, 0], {}, "all numbers or all pairs"),
        ([0, 1], gw.plot_values, [0], {}, r"shape \(2,\)"),
        ([0, 1], gw.plot_values, {5: 0}, {}, "no state 5"),
        ([0, 1], gw.plot_values, [0, 0], {"cmap": "gray"}, "drawn as a line"),
        ([(0, 0)], gw.plot_values, [0], {"layer": 0}, "no layers"),
        ([0, 1], gw.plot_policy, [0, 2], {}, "a policy must be"),
        ([0, 1], gw.plot_policy, [[3.0, 1], [2, 1]], {}, "argmax"),
        ([0, 1], gw.plot_policy, {0: "c"}, {}, "no action 'c'"),
        ([0, 1], gw.plot_policy, [0, 1], {"numbers": ".1f"}, "take no format"),
        ([0, 1], gw.plot_q, np.zeros((2, 2)), {}, "plot_values and plot_policy also take an MDP"),
    ],
)
def test_what_cannot_be_drawn(states, plot, data, arguments, message):
    with pytest.raises(ValueError, match=message):
        plot(model(states), data, **arguments)
