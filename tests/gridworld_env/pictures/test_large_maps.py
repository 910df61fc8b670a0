"""Pictures of ROS maps and huge ones."""

import numpy as np
import pytest
from matplotlib.figure import Figure

import gridworld_env as gw
import planners
from gridworld_env import scatter
from gridworld_env.drawing import palette
from tests.gridworld_env.helpers import ros
from tests.worlds import make


def test_a_ros_map_is_drawn_in_metres_with_each_kind_of_wall_apart(room):
    keep_out = ros(room.parent, [[0]], "keep", origin=(-1, 4.5, 0))
    env = make(map_file=room, radius=0.3, walls=keep_out, start=(4, 1), goal=(1, 8))
    ax = gw.plot_values(env, planners.solve(env), Figure().subplots())
    assert (ax.get_xlim(), ax.get_ylim(), ax.get_xlabel()) == ((-1, 4), (2, 5), "x (m)")
    picture = rendered(ax)

    def colour(position):
        x, y = ax.transData.transform(env.to_metres(position))
        return tuple(picture[-int(y), int(x), :3])

    expected = [palette.KINDS["wall"], *(colour for _, colour in palette.SHADES.values())]
    assert list(map(colour, [(2, 4), (5, 9), (0, 0), (2, 5)])) == expected
    assert len({*expected, palette.HOPELESS, palette.TRAIL, palette.KINDS["pit"]}) == 7


def rendered(ax):
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    canvas = FigureCanvasAgg(ax.figure)
    canvas.draw()
    return np.asarray(canvas.buffer_rgba())


def test_lines_on_a_large_map_follow_the_policy_cell_by_cell():
    env = make(layout=scatter((90, 120), walls=0.3, seed=0), objective="route")
    solution = planners.solve(env)
    lines = [
        line
        for drawn in gw.plot_policy(env, solution, Figure().subplots()).collections
        for line in getattr(drawn, "get_segments", list)()
    ]
    assert len(lines) > 30
    for line in lines:
        states = env.to_state(line[:, ::-1].astype(int))
        assert [env.P[state][solution.policy[state]][0][1] for state in states[:-1]] == states[1:].tolist()
        assert np.isfinite(solution.values[states]).all()


@pytest.mark.slow
@pytest.mark.parametrize("row", [700, 701, 702, 703])
def test_a_thin_wall_on_a_huge_map_stays_whole(row):
    env = make(
        shape=(2000, 2000),
        walls=np.broadcast_to(np.arange(2000)[:, None] == row, (2000, 2000)),
        render_mode="rgb_array",
    )
    plot = rendered(gw.plot_values(env, np.zeros(env.nS), Figure().subplots()))[100:250, 200:400, 1]
    # A plot is smoothed, so a wall that falls between two pixels has 0.76 of the floor's lightness.
    for green, share in ((plot, 0.8), (env.render()[:, 100:-100, 1], 0.75)):
        assert green.min(axis=0).max() < share * np.median(green)
