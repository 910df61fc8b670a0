import io
import re

import gymnasium as gym
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.animation import PillowWriter
from matplotlib.figure import Figure
from PIL import Image

import gridworld_env as gw
import planners
from gridworld_env.pictures.animation import shown_iterations
from tests.gridworld_env.helpers import texts
from tests.worlds import make, newest


def pixels(ax):
    buffer = io.BytesIO()
    ax.figure.savefig(buffer, dpi=40)
    return np.array(Image.open(buffer))


@pytest.mark.parametrize(
    "arguments",
    [{"preset": name} for name in ("windy-king", "forbidden-5x5", "teleport-5x5", "aima-4x3")]
    + [{"layout": gw.scatter((120, 110), pits=0.02, seed=0), "gamma": 1}],
)
def test_every_plot_draws_on_the_axes_it_is_given(arguments):
    env = make(**arguments)
    solution = planners.solve(env)
    drawn = {
        gw.plot_values: solution.values,
        gw.plot_policy: solution.optimal_actions,
        gw.plot_q: solution.q,
        gw.plot_occupancy: planners.occupancy(env, solution.policy),
        gw.plot_trajectory: planners.rollout(env, solution.policy, seed=0, max_steps=300).states,
    }
    pictures = set()
    for plot, data in drawn.items():
        ax = pyplot.subplots()[1]
        assert plot(env, data, ax) is ax
        pictures.add(pixels(ax).tobytes())
    assert len(pictures) == len(drawn)


def test_minus_infinity_leaves_the_scale_alone():
    env = make(layout=["S#..G"], goal_reward=None)
    ax = gw.plot_values(env, planners.solve(env, 1).values)
    assert [image.get_clim() for image in ax.images if image.get_array().ndim == 2] == [(-2, -1)]
    assert [text.get_text() for text in ax.texts] == ["\N{MINUS SIGN}" + size for size in ("\N{INFINITY}", "2", "1")]


def test_a_policy_draws_the_same_in_any_form():
    env = make()
    forms = [np.arange(16) % 4, lambda state: state % 4, {state: state % 4 for state in range(16) if state != 3}]
    assert len({pixels(gw.plot_policy(env, form)).tobytes() for form in forms}) == 1


@pytest.mark.slow
def test_animations(tmp_path, monkeypatch):
    env = make(layout=["S..G"])
    history = planners.value_iteration(env, sweep="synchronous", history=True).history
    animation = gw.animate(env, history.values, history.policies, titles="$sweep^{ <b>")
    animation.save(tmp_path / "a.gif")
    animation.save(tmp_path / "&lt.html")
    with Image.open(tmp_path / "a.gif") as gif:
        assert gif.n_frames == len(history.values)
    page = (tmp_path / "&lt.html").read_text()
    assert 'type="range"' in page
    assert "<title>&amp;lt</title>" in page
    assert page.count("data:image/png") == len(history.values)
    assert not re.search(r"https?://|<i[ >]", page)

    before = (tmp_path / "a.gif").read_bytes()
    monkeypatch.setattr(PillowWriter, "finish", lambda writer: writer.outfile.write_text("half") / 0)
    with pytest.raises(ZeroDivisionError):
        animation.save(tmp_path / "a.gif")
    assert (tmp_path / "a.gif").read_bytes() == before


@pytest.mark.parametrize("plot", [gw.plot_values, gw.plot_policy, gw.plot_q, gw.plot_occupancy, gw.plot_trajectory])
def test_data_of_the_wrong_shape(plot):
    with pytest.raises(ValueError, match=r"shape|states"):
        plot(make(), np.zeros((3, 3)))


def drawn(plot, env, data):
    figure = Figure()
    plot(env, data, figure.subplots())
    figure.savefig(buffer := io.BytesIO(), format="raw")
    return buffer.getvalue()


def test_a_result_is_drawn_as_its_array():
    env = make(slip=0.1)
    best, soft = planners.solve(env), planners.soft_value_iteration(env)
    for plot, result, array in [
        (gw.plot_values, best, best.values),
        (gw.plot_q, best, best.q),
        (gw.plot_policy, best, best.policy),
        (gw.plot_policy, soft, soft.probabilities),
    ]:
        assert drawn(plot, env, result) == drawn(plot, env, array)


@pytest.mark.parametrize(
    ("name", "preset", "order"), [("CliffWalking", "cliff", "URDL"), ("FrozenLake", "frozen-lake-4x4", "LDRU")]
)
def test_arrows_on_gymnasiums_own_grids(name, preset, order):
    theirs, ours = gym.make(newest(name)), make(preset=preset, moves="UDLR")
    policy = planners.solve(theirs).policy
    same = np.array([ours.moves.index(move) for move in order])[policy]
    assert (
        drawn(gw.plot_policy, theirs, policy)
        == drawn(gw.plot_policy, ours, same)
        != drawn(gw.plot_policy, ours, policy)
    )


def test_action_values_are_not_drawn_as_a_policy():
    env = make(preset="dyna-maze")
    q = planners.solve(env).q
    with pytest.raises(ValueError, match=r"plot_q, or pass q\.argmax"):
        gw.plot_policy(env, q)
    assert drawn(gw.plot_policy, env, q.argmax(axis=1)) != drawn(gw.plot_q, env, q)


def test_plots_draw_the_episodes_own_layer_unless_told():
    env = make(random_layout=[["S..", "..."], ["S#.", "..."]], random_goal=[(0, 2), (1, 2)])
    state, _ = env.reset(options={"layout": 1, "goal": (1, 2)})

    def numbers(**layer):
        return [int(text.get_text()) for text in gw.plot_values(env, np.arange(24), **layer).texts]

    assert numbers() == numbers(layer=env.decode(state)) == numbers(layer=3) == [18, 20, 21, 22]
    assert numbers(layer={"layout": 0}) == [6, 7, 8, 9, 10]
    with pytest.raises(ValueError, match="layer must be a number from 0 to 3"):
        numbers(layer=4)


def test_a_choice_at_random_gets_no_arrow():
    env = make(preset="corners-4x4")
    policies = planners.policy_iteration(env, history=True).history.policies
    bare = pixels(gw.plot_policy(env, np.zeros((16, 4), bool)))
    assert np.array_equal(pixels(gw.plot_policy(env, policies[0])), bare)
    assert not np.array_equal(pixels(gw.plot_policy(env, policies[1])), bare)


@pytest.mark.parametrize(
    ("ends", "scale"), [({"vmin": -5, "vmax": 5}, (-5, 5)), ({"vmin": 0}, (0, 2)), ({"vmax": 0}, (-1, 0))]
)
def test_the_ends_of_the_colour_scale(ends, scale):
    ax = gw.plot_values(make(layout=["S.G"]), [1, 2, 0], **ends)
    assert [image.get_clim() for image in ax.images if image.get_array().ndim == 2] == [scale]


def test_numbers_in_cells():
    env = make(layout=["S...G"])
    assert texts(gw.plot_values(env, [1, np.nan, 3, 4, 0])) == ["1", "", "3", "4"]
    assert texts(gw.plot_occupancy(env, [12.3, 0.456, 0.0123, 0.004, 0])) == ["12", ".46", ".01", ".004"]


def test_a_trajectory_shows_the_fall_before_the_restart():
    env, actions = gym.make(newest("CliffWalking")), iter([0, 1, 1, 2])
    ax = gw.plot_trajectory(env, planners.rollout(env, lambda state: next(actions), max_steps=4), color="red")
    walk, jump = (line.get_xydata().tolist() for line in ax.lines[:2])
    assert (walk[:5], jump) == ([[0, 3], [0, 2], [1, 2], [2, 2], [2, 3]], [[2, 3], [0, 3]])
    assert {line.get_color() for line in ax.lines} == {"red"}
    for label in ("_first $", "second"):
        gw.plot_trajectory(env, [36, 24], ax, label=label)
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["_first $", "second"]


@pytest.mark.parametrize("count", [1, 60, 61, 5000])
def test_an_animation_keeps_the_first_sweeps_and_the_last(count):
    shown = shown_iterations(count)
    assert (shown[:20], shown[-1], len(shown) <= 60) == (list(range(min(count, 20))), count - 1, True)


def test_the_key_names_cells_with_no_route():
    env = make(layout=["S....#...", "G....#..."], radius=0.8, unknown="free", gamma=1)
    (key,) = gw.plot_values(env, planners.solve(env)).artists
    assert [text.get_text() for text in key.get_texts()] == ["wall", "within the radius", "no route"]
