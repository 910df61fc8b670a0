"""Numbers, colours and text, as slides need them."""

import numpy as np
import pytest
from matplotlib import pyplot, rc_context
from matplotlib.text import Text
from PIL import Image

import gridworld_env as gw
import planners
from gridworld_env.cli import figures
from tests.gridworld_env.helpers import ROOM_ENDS, texts
from tests.gridworld_env.pictures.test_large_maps import rendered
from tests.worlds import make

MINUS = "\N{MINUS SIGN}"
ROW = ["S..G"]


def heat_map(ax):
    return next(image for image in ax.images if image.get_array().ndim == 2)


def test_only_cells_that_are_never_visited_are_blank():
    env = make(preset="four-rooms", start=(1, 1))
    visits = planners.occupancy(env, np.full((env.nS, 4), 0.25))
    visits[14 + 1] = 0
    assert visits[visits > 0].min() < 1e-4 * visits.max()
    is_blank = np.ma.getmaskarray(heat_map(gw.plot_occupancy(env, visits)).get_array())
    assert np.array_equal(is_blank.ravel(), visits[:169] <= 0)
    assert texts(gw.plot_occupancy(make(layout=ROW), [1, 2e-9, 0, 0])) == ["1", f"2e{MINUS}9"]


def test_six_panels_of_figure_4_1_keep_their_numbers():
    env = make(preset="corners-4x4")
    sweeps = planners.evaluate_policy(env, np.full((16, 4), 0.25), sweep="synchronous", history=True).history.values
    _, axes = pyplot.subplots(1, 6, figsize=(13, 2.5))
    for k, ax in zip([0, 1, 2, 3, 10, -1], axes, strict=True):
        gw.plot_values(env, sweeps[k], ax)
    assert [len(ax.texts) for ax in axes] == [14] * 6
    assert [texts(axes[k])[0] for k in (4, 5)] == [f"{MINUS}6.1", f"{MINUS}14"]


@pytest.mark.parametrize(
    ("numbers", "expected"),
    [
        (False, []),
        (True, ["1.5", "", f"{MINUS}3.0"]),
        (".2f", ["1.50", "", f"{MINUS}3.00"]),
        ("$ {:.0f} a-b$^", ["$ 2 a-b$^", "", f"$ {MINUS}3 a-b$^"]),
    ],
)
def test_numbers_decides(numbers, expected):
    ax = gw.plot_values(make(layout=ROW), [1.5, np.nan, -3, 0], numbers=numbers)
    ax.figure.canvas.draw()
    assert texts(ax) == expected


def test_numbers_can_be_forced_up_to_a_limit():
    env = make(shape=(40, 40))
    assert texts(gw.plot_values(env, np.arange(1600))) == []
    assert len(gw.plot_values(env, np.arange(1600), numbers=True).texts) > 1500
    with pytest.raises(ValueError, match="10,000 numbers at most"):
        gw.plot_values(make(shape=(110, 110)), np.zeros(110**2), numbers=True)


def test_numbers_follow_the_cells_unless_the_user_sizes_them():
    ax = gw.plot_values(make(layout=ROW), [1.5, 2, 3, 0], pyplot.subplots()[1])
    own, fitted, _ = ax.texts
    own.set_fontsize(30)
    ax.figure.set_size_inches(1.2, 1)
    ax.figure.canvas.draw()
    assert own.get_fontsize() == 30
    assert fitted.get_window_extent().width < ax.bbox.width / 4


@pytest.mark.parametrize(("plot", "shape"), [(gw.plot_values, 4), (gw.plot_occupancy, 4), (gw.plot_q, (4, 4))])
def test_the_colours_and_the_colour_bar(plot, shape):
    env = make(layout=ROW)
    data = np.arange(1.0, np.prod(shape) + 1).reshape(shape)
    assert plot(env, data, colorbar=False, numbers=False).child_axes == []
    ax = plot(env, data, cmap="gray", colorbar="in $ or $^")
    ax.figure.canvas.draw()
    assert ax.child_axes[0].get_ylabel() == "in $ or $^"
    assert "gray" in [artist.get_cmap().name for artist in [*ax.images, *ax.collections]]
    assert [ax.texts[place].get_color() for place in (0, -1)] == ["white", "black"]
    assert gw.plot_policy(env, np.zeros(4, int), ax).collections[-1].get_path_effects()


def test_an_animation_takes_the_same_arguments(tmp_path):
    gw.animate(make(layout=ROW), np.eye(4)[:2], cmap="gray", numbers=False, colorbar=False).save(tmp_path / "a.gif")
    with Image.open(tmp_path / "a.gif") as gif:
        assert (np.array(gif.convert("L")) < 10).mean() > 0.1


@pytest.mark.parametrize(
    ("name", "bad"),
    [("numbers", each) for each in (2, "", "d", "%.1f", "{} {}", "{x}")]
    + [("cmap", "virdis"), ("cmap", ["red"]), ("colorbar", None), ("colorbar", 3)],
)
def test_a_bad_argument_is_named_before_anything_is_drawn(name, bad):
    with pytest.raises(ValueError, match=f"{name} must be"):
        gw.plot_values(make(), np.zeros(16), **{name: bad})
    assert not pyplot.get_fignums()


def test_arrows_take_no_colour_map():
    with pytest.raises(ValueError, match="drawn as arrows"):
        gw.plot_policy(make(), np.zeros(16, int), cmap="gray")


def test_all_text_follows_the_font_size(room):
    env = make(map_file=room, clearance=0.5, **ROOM_ENDS)
    forest = planners.problems.forest()

    def sizes(font_size):
        with rc_context({"font.size": font_size}):
            figure, axes = pyplot.subplots(2, 2, figsize=(60, 40), dpi=10)
            gw.plot_values(env, planners.solve(env), axes[0, 0])
            gw.plot_trajectory(env, [0, 1], axes[0, 0], label="path")
            gw.plot_convergence({"run": [[1.0], [2.0]]}, 0.5, [2.0], axes[0, 1])
            gw.plot_learning({"run": [1, 2]}, axes[1, 0])
            gw.plot_policy(forest, planners.solve(forest), axes[1, 1], numbers=True)
            return {round(text.get_fontsize() / font_size, 6) for text in figure.findobj(Text) if text.get_text()}

    assert sizes(22) == sizes(10)


@pytest.mark.parametrize("argument", ["speed", "costs"])
def test_dearer_cells_are_drawn_and_in_the_key(argument):
    amounts = np.ones((3, 4))
    amounts[1, 2] = {"speed": 0.25, "costs": 4}[argument]
    plain = make(shape=(3, 4), render_mode="rgb_array")
    env = make(shape=(3, 4), render_mode="rgb_array", **{argument: amounts})
    axes = [gw.plot_values(each, np.zeros(12), pyplot.subplots()[1]) for each in (plain, env)]
    (key,) = axes[1].artists
    assert [text.get_text() for text in key.get_texts()] == ["dearer steps, up to 4"]
    key.remove()
    y, x = np.nonzero((rendered(axes[0]) != rendered(axes[1])).any(axis=2)[::-1])
    changed = axes[1].transData.inverted().transform(np.column_stack([x, y]))
    assert abs(changed - [2, 1]).max() == pytest.approx(0.5, abs=0.05)
    assert set(map(tuple, np.argwhere((plain.render() != env.render()).any(axis=2)) // 64)) == {(1, 2)}


@pytest.mark.parametrize("step_reward", [-1, -3])
def test_a_route_in_metres_shows_the_cost_to_go(step_reward):
    env = make(layout=["S...G"], objective="route", resolution=0.5, step_reward=step_reward)
    solution = planners.solve(env)
    ax = gw.plot_values(env, solution)
    (bar,) = ax.child_axes
    assert (bar.get_ylabel(), bar.get_ylim()) == ("cost to go (m)", (0.5, 2))
    assert texts(ax) == ["2.0", "1.5", "1.0", "0.5"]
    assert gw.plot_values(env, solution, colorbar="value").child_axes[0].get_ylim() == (4 * step_reward, step_reward)
    for other in (planners.solve(env, 0.9), np.arange(5)):
        assert gw.plot_values(env, other).child_axes[0].get_ylabel() == "value"


def test_the_command_draws_the_cost_to_go(gridworld, room, monkeypatch):
    drawn = []
    monkeypatch.setattr(figures, "plot_values", lambda *given: drawn.append(gw.plot_values(*given)))
    gridworld(["solve", str(room), "--start", "4,1", "--goal", "1,8", "--plot", "a.png"])
    assert drawn[0].child_axes[0].get_ylabel() == "cost to go (m)"
