"""An env's frames, and the marks in them."""

import numpy as np
import pytest

import gridworld_env as gw
import planners
from gridworld_env.drawing import palette
from gridworld_env.drawing.arrows import policy_marks
from gridworld_env.drawing.glyphs import marks
from tests.worlds import make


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


def test_arrows_show_every_tie_and_scale_with_probability():
    env = make(layout=["S"])

    def tips(policy):
        arrows, _ = policy_marks(env._layer_map(), env._table, np.array([policy]), around_numbers=False)
        return [arrow.polygon[3].round(3).tolist() for arrow in arrows if len(arrow.cells)]

    assert tips([True, False, False, True]) == [[0, -0.45], [0.45, 0]]
    assert tips([0, 0.2, 0.8, 0]) == [[0, pytest.approx(0.45 / 4, abs=1e-3)], [-0.45, 0]]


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


def test_text_frames_with_a_heading():
    env = make(layout=["SKDG"], heading=True, render_mode="ansi")
    env.reset()
    assert [env.render() for action in (2, 0) if env.step(action)] == ["S>/G\n", "S^/G\n"]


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


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        ({"layout": [[1, "S", 10]], "tiles": {1: "exit", 10: "exit"}}, " 1  @ 10\n"),
        ({"layout": ["aSb"], "tiles": {"a": gw.Tile(exit_reward=1), "b": gw.Tile(exit_reward=10)}}, " +1   @ +10\n"),
        ({"layout": ["aSb"], "tiles": {n: gw.Tile(terminal=True, reward=ord(n)) for n in "ab"}}, "a@b\n"),
    ],
)
def test_exits_show_their_amounts(arguments, text):
    assert make(render_mode="ansi", **arguments).render() == text
    frame = make(render_mode="rgb_array", **arguments).render()
    assert not np.array_equal(frame[:, :64], frame[:, 128:])
