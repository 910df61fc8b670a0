"""Worlds with more than a position: items, doors, a heading, and changing goals and maps."""

import tracemalloc
from collections import Counter
from itertools import pairwise, permutations

import gymnasium as gym
import numpy as np
import pytest

import planners
from gridworld_env import PRESETS, Tile, maze
from gridworld_env.world import table
from tests.gridworld_env.helpers import EVERYTHING
from tests.gridworld_env.simulator import Simulator, random_world
from tests.seeds import seeds
from tests.worlds import make


def number(env, state):
    return env.nS - 1 if state is None else env.encode(*state)


def explored(simulator, n_actions):
    """The outcomes of every state that an episode can be in."""
    found = dict.fromkeys(simulator.starts())
    for state in (queue := list(found)):
        found[state] = [simulator.outcomes(state, action) for action in range(n_actions)]
        fresh = {successor for row in found[state] for successor, _, ends, _ in row if not ends} - found.keys()
        found |= dict.fromkeys(fresh)
        queue += fresh
    return found


@pytest.mark.parametrize("seed", seeds(60, quick=8))
def test_P_follows_the_manuals_rules(seed, monkeypatch):
    monkeypatch.setattr(table, "_CELLS_AT_ONCE", [8, 48, 2**14][seed % 3])
    world = random_world(seed)
    env, simulator = make(**world), Simulator(**world)
    starts = {number(env, state): chance for state, chance in simulator.starts().items()}
    assert {
        state: env.initial_state_distrib[state] for state in env.initial_state_distrib.nonzero()[0]
    } == pytest.approx(starts)
    for state, rows in explored(simulator, env.nA).items():
        at = number(env, state)
        assert env.decode(at) == state
        for action, row in enumerate(rows):
            listed = Counter()
            for chance, successor, reward, ends in env.P[at][action]:
                listed[successor, reward, ends] += chance
            assert listed == pytest.approx(
                {(number(env, to), reward, ends): p for (to, reward, ends, _), p in row.items()}
            )


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(100, 125))
def test_steps_of_every_kind_follow_them_too(seed):
    """Random walks. The surprise of their outcomes must average to the entropy that the rules predict."""
    world, rng = random_world(seed), np.random.default_rng(seed)
    env, edited, simulator = make(**world), make(**world), Simulator(**world)
    envs = gym.make_vec("GridWorld-v0", 50, autoreset_mode="SameStep", max_steps=20, **world)
    assert edited.P
    steps, states = [], envs.reset(seed=seed)[0]
    for actions in rng.integers(env.nA, size=(30, 50)):
        later, rewards, terminated, truncated, infos = envs.step(actions)
        reached = np.where(terminated | truncated, infos.get("final_obs", later), later)
        steps += zip(
            states, actions, reached, rewards, terminated, infos.get("final_info", infos)["is_success"], strict=True
        )
        assert (env.initial_state_distrib[later[terminated | truncated]] > 0).all()
        states = later
    for single in (env, edited):
        state, _ = single.reset(seed=seed)
        for action in rng.integers(env.nA, size=700):
            later, reward, terminated, _, info = single.step(action)
            steps.append((state, action, later, reward, terminated, info["is_success"]))
            state = single.reset()[0] if terminated else later
    excess = variance = 0
    for state, action, *outcome in steps:
        row = {(number(env, to), *rest): p for (to, *rest), p in simulator.outcomes(env.decode(state), action).items()}
        chances = np.array(list(row.values()))
        entropy = -chances @ np.log(chances)
        excess, variance = (
            excess - np.log(row[tuple(outcome)]) - entropy,
            variance + chances @ (np.log(chances) + entropy) ** 2,
        )
    assert abs(excess) <= 4 * variance**0.5 + 1e-9


@pytest.mark.parametrize("heading", [False, True])
def test_values_are_the_lengths_of_a_breadth_first_search(heading):
    world = {"layout": ["K#.G", ".#D#", "S...", "K#.."]} | ({"heading": True} if heading else {})
    env = make(**world, goal_reward=None, gamma=1)
    found, steps, level = explored(Simulator(**world), env.nA), {}, 0
    while len(steps) < len(found):
        level += 1
        steps |= {
            state: level
            for state, rows in found.items()
            if state not in steps and any(ends or to in steps for row in rows for to, _, ends, _ in row)
        }
    for solve in (planners.solve, planners.value_iteration, planners.policy_iteration):
        values = solve(env).values
        assert {state: -values[number(env, state)] for state in steps} == pytest.approx(steps)


@pytest.mark.parametrize("seed", range(4))
def test_coins_against_every_ordering(seed):
    start, goal, *coins = (
        divmod(cell, 9) for cell in np.random.default_rng(seed).choice(np.arange(9, 81), 7, replace=False).tolist()
    )
    cells, goal = np.full((9, 9), "."), (0, goal[1])
    cells[0], cells[start], cells[tuple(np.transpose(coins))] = "#", "S", "$"
    cells[goal] = "G"  # in an alcove, so that it is in nobody's way

    def total(tour):
        length = sum(abs(a[0] - b[0]) + abs(a[1] - b[1]) for a, b in pairwise([start, *tour, goal]))
        return 101 + len(tour) * (3 + 1) - length

    best = max(total(tour) for size in range(6) for tour in permutations(coins, size))
    env = make(layout=cells, coin_reward=3, gamma=1)
    solution = planners.solve(env)
    assert solution.start_value == pytest.approx(best) == planners.rollout(env, solution).total_reward


@pytest.mark.parametrize(("layout", "steps"), [("SKDKDG", 5), ("K...SKDG", 3)])
def test_any_one_key_opens_a_door(layout, steps):
    env = make(layout=[layout])
    assert len(planners.rollout(env, planners.solve(env)).actions) == steps


@pytest.mark.parametrize(("count", "steps"), [(1, 3), (2, 5), (3, 9), (None, 9)])
def test_a_door_needs_as_many_items_as_it_says(count, steps):
    env = make(layout=["K.KSKDG"], tiles={"D": Tile(needs="key", count=count)})
    assert len(planners.rollout(env, planners.solve(env)).actions) == steps


def test_a_count_that_cannot_be_met():
    with pytest.raises(ValueError, match="needs 2 of the item 'key', and the map has 1"):
        make(layout=["SKDG"], tiles={"D": {"needs": "key", "count": 2}})
    for fields in ({"count": 1}, {"needs": "key", "count": 0}):
        with pytest.raises(ValueError, match="a tile's count"):
            Tile(**fields)


@pytest.mark.parametrize("build", [make, lambda **world: gym.make_vec("GridWorld-v0", 1, **world)])
def test_reset_takes_a_goal_and_a_layout(build):
    env, decode = build(**EVERYTHING), make(**EVERYTHING).decode

    def draws(**options):
        return {decode(np.ravel(env.reset(seed=seed, options=options)[0])[0]) for seed in range(40)}

    assert draws(layout=1, goal=(0, 1)) == {((1, 0), "R", frozenset(), (0, 1), 1)}
    assert {(state.goal, state.layout) for state in draws(goal=(1, 2))} == {((1, 2), 0), ((1, 2), 1)}
    assert {state.layout for state in draws(goal=(0, 2))} == {0}
    assert {state.goal for state in draws(layout=0, start=(1, 2))} == {(0, 2)}
    for options, message in [({"layout": 2}, "from 0 to 1"), ({"goal": (1, 1)}, "not among the random goals")]:
        with pytest.raises(ValueError, match=message):
            env.reset(options=options)


@pytest.mark.parametrize(
    ("world", "message"),
    [
        ({"layout": ["S" + "$" * 40]}, r"45,079,976,738,816 states.* 41 cells x 2\^40 sets of its 40 items"),
        ({"layout": ["$" * 200 + "S"] * 100}, r"over 2\^20014 states"),
        ({"shape": (100, 100), "random_goal": True, "heading": True}, "10,000 cells x 4 headings x 9,999 goals"),
        ({"random_layout": [["$" * 20 + "S"]] * 9}, "x 9 layouts"),
        ({"random_layout": [["S.G"], ["S.", ".G"]]}, r"random_layout\[1\] has shape \(2, 2\)"),
        ({"random_layout": ["S.", ".G"]}, "may be the rows of one map"),
        ({"random_layout": [["SG"]], "layout": ["SG"]}, "only one of"),
        (
            {"random_layout": [["S."], ["S#"]], "random_goal": (0, 1)},
            r"random_layout\[1\]: random_goal \(0, 1\) is in a wall",
        ),
        ({"random_goal": True, "goal": (0, 0)}, "only one of"),
        ({"layout": ["SDG"]}, "needs the item 'key', and the map has none"),
        ({"heading": True, "moves": 8}, "leave out moves="),
        ({"view_radius": 3}, 'observation="view"'),
    ],
)
def test_a_bad_world_is_refused_before_it_takes_memory(world, message):
    tracemalloc.start()
    with pytest.raises(ValueError, match=message):
        make(**world)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**21


def test_layouts_with_letters_of_their_own():
    env = make(random_layout=[["Sé"], ["Sà"], [["S", "."]]], tiles={"é": Tile(reward=2), "à": Tile(reward=3)})
    assert [env.P[env.encode((0, 0), layout=layout)][3][0][2] for layout in range(3)] == [2, 3, -1]


def test_each_maze_of_many_has_its_own_values():
    mazes = [maze((7, 7), seed=seed) for seed in range(5)]
    env = make(random_layout=np.array([list(map(list, each)) for each in mazes]), slip=0.1)
    values = planners.solve(env).values
    for layout, each in enumerate(mazes):
        assert env.to_grid(values, {"layout": layout}).ravel() == pytest.approx(
            planners.solve(make(layout=each, slip=0.1)).values
        )


def test_presets_give_way_to_other_goals_and_moves():
    assert make(preset="four-rooms-goals", goal=(1, 1)).nS == 169
    assert make(preset="door-key", moves=8).nA == 8
    assert make(preset="frozen-lake-4x4", heading=True, random_goal=[(0, 1), (0, 2)]).nS == 16 * 4 * 2
    env = make(preset="coins")
    assert (
        0
        < len(env.decode(planners.rollout(env, planners.solve(env)).states[-1]).items)
        < "".join(PRESETS["coins"].arguments["layout"]).count("$")
    )
