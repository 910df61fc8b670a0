"""Published tables. S&B is Sutton & Barto, Reinforcement Learning: An Introduction, 2nd edition."""

import gymnasium as gym
import numpy as np
import pytest

import planners
from gridworld_env import Tile
from tests.worlds import distribution, make

SOLVERS = pytest.mark.parametrize(
    "solver",
    [planners.value_iteration, planners.policy_iteration, planners.modified_policy_iteration, planners.solve],
)
PAID_ON_ENTRY = {"+": Tile(reward=1, terminal=True), "-": Tile(reward=-1, terminal=True)}
OPTIMAL = {
    "S&B, Figure 3.5": (
        {"preset": "teleport-5x5"},
        """22.0 24.4 22.0 19.4 17.5 / 19.8 22.0 19.8 17.8 16.0 / 17.8 19.8 17.8 16.0 14.4
        / 16.0 17.8 16.0 14.4 13.0 / 14.4 16.0 14.4 13.0 11.7""",
    ),
    "S&B, Example 4.1": ({"preset": "corners-4x4"}, "0 -1 -2 -3 / -1 -2 -3 -2 / -2 -3 -2 -1 / -3 -2 -1 0"),
    "Russell & Norvig, AIMA 2nd/3rd edition, Figure 17.3": (
        {"preset": "aima-4x3"},
        "0.812 0.868 0.918 1.000 / 0.762 # 0.660 -1.000 / 0.705 0.655 0.611 0.388",
    ),
    "Russell & Norvig, AIMA 4th edition, Figure 17.3": (
        {"preset": "aima-4x3", "tiles": PAID_ON_ENTRY},
        "0.8516 0.9078 0.9578 # / 0.8016 # 0.7003 # / 0.7453 0.6953 0.6514 0.4279",
    ),
    "UC Berkeley CS188, BookGrid": (
        {"preset": "book-grid"},
        "0.64 0.74 0.85 1.00 / 0.57 # 0.57 -1.00 / 0.49 0.43 0.48 0.28",
    ),
    "Zhao, Mathematical Foundations of Reinforcement Learning, Figure 3.4(a)": (
        {"preset": "forbidden-5x5"},
        """5.8 5.6 6.2 6.5 5.8 / 6.5 7.2 8.0 7.2 6.5 / 7.2 8.0 10.0 8.0 7.2
        / 8.0 10.0 10.0 10.0 8.0 / 7.2 9.0 10.0 9.0 8.1""",
    ),
    "Zhao, Figure 3.4(c)": (
        {"preset": "forbidden-5x5", "gamma": 0},
        "0.0 0.0 0.0 0.0 0.0 / 0.0 0.0 0.0 0.0 0.0 / 0.0 0.0 1.0 0.0 0.0 / 0.0 1.0 1.0 1.0 0.0 / 0.0 0.0 1.0 0.0 0.0",
    ),
}
UNIFORM = {
    "S&B, Figure 3.2": (
        "teleport-5x5",
        """3.3 8.8 4.4 5.3 1.5 / 1.5 3.0 2.3 1.9 0.5 / 0.1 0.7 0.7 0.4 -0.4
        / -1.0 -0.4 -0.4 -0.6 -1.2 / -1.9 -1.3 -1.2 -1.4 -2.0""",
    ),
    "S&B, Figure 4.1": ("corners-4x4", "0 -14 -20 -22 / -14 -18 -20 -20 / -20 -20 -18 -14 / -22 -20 -14 0"),
}
FIGURE_4_1_BY_SWEEP = {
    1: "0.0 -1.0 -1.0 -1.0 / -1.0 -1.0 -1.0 -1.0 / -1.0 -1.0 -1.0 -1.0 / -1.0 -1.0 -1.0 0.0",
    2: "0.0 -1.7 -2.0 -2.0 / -1.7 -2.0 -2.0 -2.0 / -2.0 -2.0 -2.0 -1.7 / -2.0 -2.0 -1.7 0.0",
    3: "0.0 -2.4 -2.9 -3.0 / -2.4 -2.9 -3.0 -2.9 / -2.9 -3.0 -2.9 -2.4 / -3.0 -2.9 -2.4 0.0",
    10: "0.0 -6.1 -8.4 -9.0 / -6.1 -7.7 -8.4 -8.4 / -8.4 -8.4 -7.7 -6.1 / -9.0 -8.4 -6.1 0.0",
}


def assert_prints_as(grid, table):
    for value, printed in zip(grid.ravel(), table.replace("/", " ").split(), strict=True):
        if printed != "#":
            assert abs(value - float(printed)) <= 0.5 * 10 ** -len(printed.partition(".")[2]) + 1e-9


@SOLVERS
@pytest.mark.parametrize("source", OPTIMAL)
def test_optimal_values(solver, source):
    env = make(**OPTIMAL[source][0])
    assert_prints_as(env.to_grid(solver(env).values), OPTIMAL[source][1])


@pytest.mark.parametrize("method", ["auto", "sweeps", "exact"])
@pytest.mark.parametrize("source", UNIFORM)
def test_values_of_the_random_policy(method, source):
    env = make(preset=UNIFORM[source][0])
    assert_prints_as(
        planners.evaluate_policy(env, np.full((env.nS, 4), 0.25), method=method).values, UNIFORM[source][1]
    )


def test_figure_4_1_sweep_by_sweep():
    uniform = np.full((16, 4), 0.25)
    history = planners.evaluate_policy(make(preset="corners-4x4"), uniform, sweep="synchronous", history=True).history
    for sweep, table in FIGURE_4_1_BY_SWEEP.items():
        assert_prints_as(history.values[sweep], table)


@SOLVERS
@pytest.mark.parametrize(
    ("arguments", "steps", "value"),
    [
        ({"preset": "windy"}, 15, -15),  # S&B, Example 6.5
        ({"preset": "windy-king"}, 7, -7),  # S&B, Exercise 6.9
        ({"preset": "windy-king", "moves": "U D L R UL UR DL DR STAY".split()}, 7, -7),  # noqa: SIM905
        ({"preset": "cliff"}, 13, -13),  # S&B, Example 6.6
        ({"preset": "dyna-maze"}, 14, 0.95**13),  # S&B, Example 8.1
        ({"preset": "obstacle-3x4"}, 5, 100 * 0.99**4 - (1 - 0.99**4) / 0.01),
    ],
)
def test_shortest_walks(solver, arguments, steps, value):
    env = make(**arguments)
    solution = solver(env)
    episode = planners.rollout(env, solution.policy)
    assert (len(episode.actions), episode.terminated) == (steps, True)
    assert solution.values[episode.states[0]] == pytest.approx(value, abs=1e-6)


@SOLVERS
@pytest.mark.parametrize("least_stake", [0, 1])
def test_the_gamblers_problem(solver, least_stake):
    """S&B, Example 4.3. A stake of 0 is a free loop that ties with playing."""
    P = {capital: {0: [(1.0, capital, 0.0, True)]} for capital in (0, 100)}
    for capital in range(1, 100):
        P[capital] = {
            stake: [
                (0.4, capital + stake, float(capital + stake == 100), capital + stake == 100),
                (0.6, capital - stake, 0.0, capital == stake),
            ]
            for stake in range(least_stake, min(capital, 100 - capital) + 1)
        }
    solution = solver(P, 1)
    assert solution.values[[25, 50, 75]] == pytest.approx([0.16, 0.4, 0.64], abs=1e-6)
    assert solution.policy[1:100].min() >= 1


def test_arguments_reach_a_presets_own_letters():
    env = make(preset="aima-4x3", goal=(0, 0), goal_reward=5, pit_reward=-7)
    assert (env.P[0][0], env.P[7][0], len(env.P[3][0])) == ([(1.0, 12, 5.0, True)], [(1.0, 12, -7.0, True)], 3)
    assert make(preset="four-rooms", goal_reward=10).P[100][0][0][2] == 10


def test_four_rooms():
    """Sutton, Precup & Singh 1999, Figure 2."""
    env = make(preset="four-rooms")
    assert ((env.desc != b"#").sum(), env.gamma) == (104, 0.9)
    assert (make(preset="dyna-maze").desc != b"#").sum() == 47
    assert sorted(entry[0] for entry in env.P[env.to_state((2, 2))][0]) == pytest.approx([1 / 9, 1 / 9, 1 / 9, 2 / 3])
    assert env.P[env.to_state((7, 9))][2] == [(1.0, 169, 1.0, True)]


@pytest.mark.parametrize(
    ("preset", "env_id"), [("frozen-lake-4x4", "FrozenLake-v1"), ("frozen-lake-8x8", "FrozenLake8x8-v1")]
)
def test_the_lakes_are_gymnasiums(preset, env_id):
    ours, theirs = make(preset=preset), gym.make(env_id).unwrapped
    assert (ours.desc == theirs.desc).all()
    assert ours.P.keys() == theirs.P.keys()
    for state, actions in theirs.P.items():
        for action, outcomes in actions.items():
            assert distribution(ours.P[state][action]) == pytest.approx(distribution(outcomes))
