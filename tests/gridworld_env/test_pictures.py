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
from gridworld_env.drawing import palette
from gridworld_env.drawing.arrows import policy_marks
from gridworld_env.drawing.glyphs import marks
from gridworld_env.pictures.animation import shown_iterations
from tests.worlds import make, newest


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def pixels(ax):
    buffer = io.BytesIO()
    ax.figure.savefig(buffer, dpi=40)
    return np.array(Image.open(buffer))


def test_ansi():
    env = make(render_mode="ansi")
    env.reset()
    env.step(0)
    assert env.render() == "...G\n.#..\n@...\nS...\n"


def test_a_frame_shows_each_thing_in_its_cell():
    env = make(preset="obstacle-3x4", walls=[(0, 0)], render_mode="rgb_array")
    env.set_overlay(trail=True)
    env.reset()
    first = env.render()
    env.step(3)
    frame = env.render()
    assert (frame.shape, frame.dtype) == ((192, 256, 3), np.uint8)
    assert tuple(first[160, 32]) == tuple(frame[160, 96]) == palette.AGENT
    assert tuple(frame[160, 50]) == palette.TRAIL
    assert [tuple(frame[y + 4, x + 4]) for y, x in [(0, 0), (0, 192), (64, 64)]] == [
        palette.KINDS[kind] for kind in ("wall", "goal", "pit")
    ]
    env.reset()
    assert (env.render() == first).all()


@pytest.mark.parametrize("shape", [(1, 6000), (3000, 2), (1500, 1500), (70, 90)])
def test_frames_are_bounded_and_show_the_agent(shape):
    env = make(shape=shape, render_mode="rgb_array")
    env.set_overlay(values=np.arange(env.nS), policy=np.zeros(env.nS, int))
    env.reset()
    frame = env.render()
    assert 16 <= min(frame.shape[:2]) <= max(frame.shape[:2]) <= 1024
    assert (frame == palette.AGENT).all(axis=2).any()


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


def test_arrows_show_every_tie_and_scale_with_probability():
    env = make(layout=["S"])

    def tips(policy):
        arrows, _ = policy_marks(env._layer_map(), env._table, np.array([policy]), around_numbers=False)
        return [arrow.polygon[3].round(3).tolist() for arrow in arrows if len(arrow.cells)]

    assert tips([True, False, False, True]) == [[0, -0.45], [0.45, 0]]
    assert tips([0, 0.2, 0.8, 0]) == [[0, pytest.approx(0.45 / 4, abs=1e-3)], [-0.45, 0]]


def test_a_policy_draws_the_same_in_any_form():
    env = make()
    forms = [np.arange(16) % 4, lambda state: state % 4, {state: state % 4 for state in range(16) if state != 3}]
    assert len({pixels(gw.plot_policy(env, form)).tobytes() for form in forms}) == 1


def test_convergence_shows_errors_beside_the_bound():
    label = r"_cost in $ and $\oops"
    ax = gw.plot_convergence({label: [[0.0], [1.0], [1.5]]}, gamma=0.6, exact=[2.0])
    np.testing.assert_allclose([line.get_ydata() for line in ax.lines], [[2, 1, 0.5], [2, 1.2, 0.72]])
    assert (ax.get_yscale(), ax.get_legend().get_texts()[0].get_text()) == ("log", label)
    ax.figure.canvas.draw()  # as mathematics, the label would raise here
    assert ax.get_legend().get_window_extent().y1 < ax.get_window_extent().y0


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


def test_frames_show_the_items_the_door_and_the_heading():
    env = make(layout=["SKD$G"], heading=True, render_mode="rgb_array")
    frames = planners.rollout(env, lambda state: 2).frames

    def kinds(frame):
        names = {colour: kind for kind, colour in palette.KINDS.items()}
        return [names[tuple(frame[9, 64 * col + 4])] for col in (1, 2, 3)]

    assert list(map(kinds, (frames[0], frames[1], frames[3]))) == [
        ["key", "door", "coin"],
        ["floor", "open door", "coin"],
        ["floor", "open door", "floor"],
    ]
    env.reset()
    tips = []
    for _ in range(4):
        tips.append(
            [
                tuple(env.render()[32 + down, 32 + right]) == palette.AGENT
                for down, right in [(0, 15), (15, 0), (0, -15), (-15, 0)]
            ]
        )
        env.step(1)
    assert tips == np.eye(4).tolist()


def test_an_overlay_follows_the_agent_from_layer_to_layer():
    env = make(layout=["KS.DG"], render_mode="rgb_array")
    env.set_overlay(values=[0, 0, 0, 0, 0, 0, 9, 1, 5, 0], trail=False)
    before, after = (frame[60, 124] for frame in planners.rollout(env, lambda state: 2, max_steps=1).frames)
    assert (tuple(before), tuple(after)) == (palette.HEAT[2], palette.HEAT[-1])


def test_plots_draw_the_episodes_own_layer_unless_told():
    env = make(random_layout=[["S..", "..."], ["S#.", "..."]], random_goal=[(0, 2), (1, 2)])
    state, _ = env.reset(options={"layout": 1, "goal": (1, 2)})

    def numbers(**layer):
        return [int(text.get_text()) for text in gw.plot_values(env, np.arange(24), **layer).texts]

    assert numbers() == numbers(layer=env.decode(state)) == numbers(layer=3) == [18, 20, 21, 22]
    assert numbers(layer={"layout": 0}) == [6, 7, 8, 9, 10]
    with pytest.raises(ValueError, match="layer must be a number from 0 to 3"):
        numbers(layer=4)


def test_text_frames_with_a_heading():
    env = make(layout=["SKDG"], heading=True, render_mode="ansi")
    env.reset()
    assert [env.render() for action in (2, 0) if env.step(action)] == ["S>/G\n", "S^/G\n"]


def texts(ax):
    return [text.get_text() for text in ax.texts]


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


def test_a_choice_at_random_gets_no_arrow():
    env = make(preset="corners-4x4")
    policies = planners.policy_iteration(env, history=True).history.policies
    bare = pixels(gw.plot_policy(env, np.zeros((16, 4), bool)))
    assert np.array_equal(pixels(gw.plot_policy(env, policies[0])), bare)
    assert not np.array_equal(pixels(gw.plot_policy(env, policies[1])), bare)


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


def test_each_kind_of_tile_has_a_mark_and_a_teleport_a_link():
    tiles = {"~": gw.Tile(step_reward=-3), "i": gw.Tile(slip=0.5), "A": gw.Tile(teleport="a")}
    drawn = [mark for mark in marks(make(layout=["~iA..a"], tiles=tiles)._layer_map()) if len(mark.cells)]
    shapes = [[mark.polygon.tobytes() for mark in drawn if mark.cells.tolist() == [[0, col]]] for col in (0, 1)]
    assert [] != shapes[0] != shapes[1] != []
    columns = np.concatenate([mark.cells[:, 1] for mark in drawn if mark.colour == palette.KINDS["teleport"]])
    assert set(columns.round()) == {3, 4, 5}


def test_the_last_frame_shows_the_agent_on_the_exit_that_it_took():
    env = make(preset="aima-4x3", slip=0, render_mode="rgb_array")
    assert tuple(planners.rollout(env, planners.solve(env)).frames[-1][32, 3 * 64 + 32]) == palette.AGENT


def test_the_key_names_cells_with_no_route():
    env = make(layout=["S....#...", "G....#..."], radius=0.8, unknown="free", gamma=1)
    (key,) = gw.plot_values(env, planners.solve(env)).artists
    assert [text.get_text() for text in key.get_texts()] == ["wall", "within the radius", "no route"]
