"""Labels travel with results, policies and episodes; and any model plays as an env."""

import copy
import enum
import json
import pickle
from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import planners
from planners import MDP, problems
from tests.worlds import distribution, make

ROBOT = {
    "high": {"search": [(0.7, "high", 4), (0.3, "low", 4)], "wait": [(1, "high", 1)]},
    "low": {"search": [(0.4, "low", 4), (0.6, "flat", -9)], "wait": [(1, "low", 1)], "recharge": [(1, "high", 0)]},
    "flat": {},
}
BEST = {"high": "search", "low": "recharge"}
BEST_VALUE = 4 / (1 - 0.9 * 0.7 - 0.9**2 * 0.3)


@pytest.fixture
def robot():
    return MDP.from_P(ROBOT, gamma=0.9, start="high")


@pytest.mark.parametrize(
    "plan",
    [
        planners.solve,
        planners.policy_iteration,
        lambda mdp: planners.backward_induction(mdp, 300, None),
        lambda mdp: planners.fitted_value_iteration(mdp, lambda state: [state == "high", state == "low"]),
        lambda mdp: (merged := planners.aggregate(mdp, len)).lift(planners.solve(merged.mdp)),
    ],
)
def test_results_are_read_by_label_even_after_pickling(robot, plan):
    result = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(plan(robot)))))
    assert {state: result.action(state) for state in BEST} == BEST
    assert result.value("high") == result.start_value == pytest.approx(BEST_VALUE, abs=1e-5)
    assert (result.states, result.actions) == (("high", "low", "flat"), ("search", "wait", "recharge"))
    with pytest.raises(ValueError, match="no state 'full'; the states are 'high', 'low', 'flat'"):
        result.value("full")


def test_a_numbered_model_has_ranges():
    mdp = MDP.from_env(make())
    assert (mdp.states, mdp.actions, mdp.index(np.int64(3)), planners.solve(mdp).action(2)) == (
        range(16),
        range(4),
        3,
        3,
    )
    with pytest.raises(ValueError, match="no state -1"):
        mdp.index(-1)


def test_policies_over_labels(robot):
    reordered = planners.solve(dict(reversed(ROBOT.items())), 0.9)
    for policy in (BEST, BEST.get, lambda state: {BEST[state]: 1.0, "wait": 0.0}, [0, 2, 0], reordered):
        assert planners.evaluate_policy(robot, policy).start_value == pytest.approx(BEST_VALUE)
        assert planners.regret(robot, policy, start="low") == 0
        episode = planners.rollout(robot, policy, seed=0, max_steps=2000)
        assert episode.actions == [BEST[state] for state in episode.states[:-1]]
        assert len(episode.actions) == 2000


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ({"high": "wait"}, "no action for state 'low'"),
        (lambda state: "recharge", "action 'recharge' in state 'high', where it is not available"),
        (lambda state: "fly", "state 'high' is 'fly'; the actions are 'search'"),
        (lambda state: {"wait": 0.5}, "probabilities in state 'high'"),
        (["search", "wait", "wait"], "as numbers; or a dict"),
    ],
)
def test_bad_policies_are_named_by_label(robot, policy, message):
    with pytest.raises(ValueError, match=message):
        planners.evaluate_policy(robot, policy)


def test_the_solvers_errors_name_labels(robot):
    with pytest.raises(ValueError, match=r"from state '(high|low)' is unbounded"):
        planners.solve(robot, 1)
    with pytest.raises(ValueError, match=r"from state '(high|low)' and 0 from state 'flat'; pass start="):
        planners.relative_value_iteration(ROBOT)


def test_a_labelled_solution_plays_where_observations_are_its_states():
    def step(position, action):
        ((_, successor, reward, terminated),) = env.P[env.to_state(position)][action]
        yield 1, env.to_position(successor), reward, terminated

    env = make(observation="coords")
    solution = planners.solve(MDP.from_function(step, (3, 0), range(4)))
    episode = planners.rollout(gym.wrappers.FlattenObservation(env), solution)
    assert (episode.states[0], episode.states[-1], episode.total_reward) == ((3, 0), (0, 3), 95)
    with pytest.raises(ValueError, match="Pass key="):
        planners.rollout(make(), solution)
    assert planners.rollout(make(), solution, key=lambda env: env.to_position(env.s)).total_reward == 95


def test_an_env_whose_P_has_labels():
    env = gym.make("Blackjack-v1").unwrapped
    env.P = {(4, 1, 0): {0: [(1, (4, 1, 0), -1, True)]}}
    assert planners.solve(env).value((4, 1, 0)) == -1
    assert planners.rollout(gym.make("Blackjack-v1"), lambda hand: int(hand[0] < 17), seed=0).terminated


@pytest.mark.parametrize(
    "build",
    [
        lambda: MDP.from_P(ROBOT),
        lambda: problems.gambler(goal=9),
        lambda: MDP.from_arrays(*MDP.from_env(make(slip=0.2)).to_arrays()),
        lambda: MDP.from_env(make(layout=["G.C.", "..C."], slip=0.3)),
    ],
)
def test_any_model_as_an_env(build, monkeypatch):
    monkeypatch.setattr(
        "gridworld_env.world.afterstates.count_afterstates", lambda world: len(world.restarts.first) - 1
    )
    mdp = build()
    env, expected = mdp.to_env(max_steps=None), planners.solve(mdp, 0.9).values
    check_env(env)
    P, seen = mdp.to_env().P, Counter()
    for _ in range(3000):
        env.s = 1
        successor, reward, terminated, _, info = env.step(1)
        seen[successor, reward, terminated] += 1 / 3000
        assert (info["action_mask"] == mdp.available[successor]).all()
    assert seen == pytest.approx(distribution(P[1][1]), abs=0.04)
    assert env.P == P
    for model in (P, env, copy.deepcopy(env), pickle.loads(pickle.dumps(env))):
        assert planners.solve(model, 0.9).values == pytest.approx(expected, abs=2e-6)


def test_an_env_pays_each_outcomes_own_reward():
    env = make(shape=(130, 130), slip=0.2, costs=np.arange(130**2).reshape(130, 130))
    mdp, expected = MDP.from_env(env), env.P[17000 - 200][0]
    env.P[17000 - 200][0] = []
    assert mdp.to_env().P[17000 - 200][0] == expected


def test_an_agent_that_ignores_the_mask_is_graded_as_it_plays(robot):
    env = robot.to_env()
    env.reset(seed=0, options={"start": "high"})
    assert env.step(2)[1] == 4
    assert planners.regret(env, [2, 2, 2], start="high") == planners.regret(env, np.eye(3)[[2, 2, 2]]).max() == 0


def test_an_envs_episodes_end_and_its_P_can_be_edited():
    env = problems.forest().to_env()
    assert len(planners.rollout(env, [0, 0, 0]).actions) == 1000
    env.P[0][1] = [(1.0, 0, 99.0, True)]
    solution = planners.solve(env)
    assert (solution.action(0), planners.rollout(env, solution).rewards) == ("cut", [99])


MOVES = ["left", "down", "right", "up"]


def named_lake(actions):
    lake = gym.make("FrozenLake-v1", is_slippery=False)
    P = lake.unwrapped.P
    return lake, MDP.from_function(lambda state, move: P[state][MOVES.index(move)], 0, actions, gamma=0.9)


def test_names_stand_for_an_envs_actions_in_the_order_that_the_user_lists_them():
    lake, mdp = named_lake(lambda state: MOVES[1:] if state == 0 else MOVES)
    solution = planners.solve(mdp)
    assert mdp.actions == tuple(MOVES)
    assert planners.rollout(lake, solution).total_reward == 1
    assert planners.regret(lake, solution, 0.9, start=0) == 0


@pytest.mark.parametrize(
    "actions", [lambda state: MOVES[1:] if state == 0 else MOVES[:3], lambda state: MOVES[:: 1 if state else -1]]
)
def test_names_in_no_order_of_the_users_stand_for_no_numbers(actions):
    lake, mdp = named_lake(actions)
    solution = pickle.loads(pickle.dumps(planners.solve(mdp)))
    for use in (planners.rollout, planners.regret):
        with pytest.raises(ValueError, match="as a dict or function over the numbers"):
            use(lake, solution)
    assert planners.regret(lake, lambda state: MOVES.index(solution.action(state)), 0.9, start=0) == 0


def test_states_in_the_order_of_a_search_stand_for_no_numbers():
    def step(position, action):
        ((_, successor, reward, terminated),) = env.P[env.to_state(position)][action]
        yield 1, env.to_position(successor), reward, terminated

    env = make(shape=(3, 3))
    with pytest.raises(ValueError, match="A result is read by label"):
        planners.regret(env, planners.solve(MDP.from_function(step, (2, 0), range(4))))


def test_an_enum_is_a_list_of_actions():
    Stride = enum.Enum("Stride", {"SHORT": 1, "LONG": 2})
    mdp = MDP.from_function(lambda place, stride: [(1, place, stride.value)], 0, Stride)
    assert planners.solve(mdp).action(0) is Stride.LONG


def test_two_whole_numbers_may_be_both_states_or_their_chances():
    P = {0: {0: [(1, 0, 0.5)]}, 1: {0: [(1, 1, 5)]}}
    with pytest.raises(ValueError, match=r"pass \{0: 0.5, 1: 0.5\} for the first, or \{0: 0.0, 1: 1.0\}"):
        MDP.from_P(P, start=[0, 1])
    starts = [planners.solve(MDP.from_P(P, gamma=0.5, start=start)).start_value for start in (range(2), [0.0, 1.0])]
    assert starts == pytest.approx([5.5, 10])


@pytest.mark.parametrize(("first", "last"), [(0.5, 1.5), ("a", 1), (False, True), ("1", "2")])
def test_any_successor_survives_json(first, last):
    mdp = MDP.from_P(json.loads(json.dumps({first: {"go": [(1, last, 3)]}, last: {}})))
    assert mdp.states[1] == last
    assert planners.solve(mdp).values.tolist() == [3, 0]


def test_digits_stay_text_among_other_names():
    assert MDP.from_P({"x": {"1": [(1, "x", 1)], "2": [(1, "x", 2)]}}).actions == ("1", "2")
