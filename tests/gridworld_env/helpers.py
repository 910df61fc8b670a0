"""What the tests of several folders share."""

import math
from itertools import pairwise, product

import numpy as np
from PIL import Image

import planners
from gridworld_env import Metres, Tile

ENDS = {"start": (0, 0), "goal": (1, 2)}
ROS = "image: map.png\nresolution: 5e-1\norigin: [1, 2, 0]\nnegate: 0\noccupied_thresh: 0.65\nfree_thresh: 0.196\n"
UP, DOWN, LEFT, RIGHT = range(4)
BUSY = {
    "layout": ["S.C.", "S#X.", "..+G"],
    "slip": (0.1, 0.2, 0.05),
    "moves": 8,
    "tiles": {"+": Tile(exit_reward=3)},
}
EVERYTHING = {"random_layout": [["SK.", "$D."], ["..C", "S$."]], "random_goal": True, "heading": True, "slip": 0.2}
ROOM_ENDS = {"start": Metres(-0.75, 2.25), "goal": Metres(3.75, 4.75)}
ACROSS = "--metres --start 0.5,2 --goal 5.5,2 --moves 8"


def rows(env):
    return [row.tobytes().decode() for row in env.desc]


def write(folder, name, text):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder / name


def texts(ax):
    return [text.get_text() for text in ax.texts]


def ros(folder, pixels, name="map", resolution=0.5, origin=(-1, 2, 0), mode="trinary", thresholds=(0.196, 0.65)):
    Image.fromarray(np.array(pixels, np.uint8)).save(folder / f"{name}.pgm")
    (folder / f"{name}.yaml").write_text(
        f"image: {name}.pgm\nresolution: {resolution}\norigin: {list(origin)}\nmode: {mode}\n"
        "free_thresh: {}\noccupied_thresh: {}".format(*thresholds)
    )
    return folder / f"{name}.yaml"


def step_costs(env):
    """Of entering each cell from a neighbour, or 0 for a wall."""
    costs = np.zeros(env.nS)
    for state, action in product(range(env.nS), range(4)):
        ((_, successor, reward, _),) = env.P[state][action]
        costs[successor] = -reward if successor != state else costs[successor]
    return costs.reshape(env.shape)


def route_of(env, **arguments):
    return env.route(planners.solve(env), **arguments)


def along(waypoints, spacing=0.02):
    """Points on each leg, and the length that each stands for."""
    points, weights = [np.empty((0, 2))], [np.empty(0)]
    for begin, end in pairwise(np.asarray(waypoints, float)):
        count = math.ceil(math.dist(begin, end) / spacing)
        points.append(begin + np.outer(np.arange(count) + 0.5, end - begin) / count)
        weights.append(np.full(count, math.dist(begin, end) / count))
    return np.concatenate(points), np.concatenate(weights)


def distance(points, is_obstacle):
    """From each (row, col), whole or not, to the nearest point of any such cell."""
    apart = abs(np.asarray(points)[:, None] - np.argwhere(is_obstacle))
    return np.linalg.norm((apart - 0.5).clip(min=0), axis=-1).min(axis=-1, initial=np.inf)


def moving_ai(path, rows):
    path.write_text(f"type octile\nheight {len(rows)}\nwidth {len(rows[0])}\nmap\n" + "\n".join(rows))
    return path
