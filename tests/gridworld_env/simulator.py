"""The rules of a world with layers, one step at a time, in plain Python and straight from the manual."""

from collections import Counter

import numpy as np

from gridworld_env import State, Tile

STEPS = {"U": (-1, 0), "D": (1, 0), "L": (0, -1), "R": (0, 1)}
TILES = {
    "*": Tile(item="gem", reward=4, slip=0.5),
    "=": Tile(needs="gem", step_reward=-3),
    "A": Tile(teleport="a"),
    "+": Tile(exit_reward=7),
}


def random_world(seed):
    """Arguments of gym.make, with each feature on or off at random."""
    rng = np.random.default_rng(seed)

    def layout():
        letters = [
            *"G",
            *"".join(each for each in ["S", "S", "KD", "$", "*=", "Aa", "C", "X", "#", "+"] if rng.random() < 0.45),
        ]
        cells = [".", *rng.permutation(letters + ["."] * (14 - len(letters))), "."]
        return ["".join(cells[first : first + 4]) for first in range(0, 16, 4)]

    features = {
        "heading": True,
        "random_goal": True if rng.random() < 0.3 else [(0, 0), (3, 3)],
        "slip": (0.1, 0.2, 0.1),
        "wind": rng.integers(-1, 3, 4).tolist(),
        "costs": rng.integers(1, 5, (4, 4)).tolist(),
        "bump_reward": -6,
    }
    maps = {"random_layout": [layout(), layout()]} if rng.random() < 0.4 else {"layout": layout()}
    return maps | {name: value for name, value in features.items() if rng.random() < 0.45} | {"tiles": TILES}


class Simulator:
    def __init__(self, **world):
        self.world, self.maps = world, world.get("random_layout") or [world["layout"]]

    def cells(self, layout, letters):
        rows = self.maps[layout or 0]
        rows = [row.replace("G", ".") for row in rows] if "random_goal" in self.world else rows
        return [(r, c) for r, row in enumerate(rows) for c, letter in enumerate(row) if letter in letters]

    def letter(self, state, position):
        if position == state.goal:
            return "G"
        letter = self.maps[state.layout or 0][position[0]][position[1]]
        return "." if letter == "G" and state.goal else letter

    def is_wall(self, state, position):
        letter = self.letter(state, position)
        if letter == "D":
            return not set(self.cells(state.layout, "K")) & state.items
        return letter == "#" or (letter == "=" and not set(self.cells(state.layout, "*")) <= state.items)

    def restarts(self, state):
        cells = [cell for cell in self.cells(state.layout, "S") or self.cells(state.layout, ".a") if cell != state.goal]
        return [state._replace(position=cell, heading=state.heading and "R") for cell in cells]

    def starts(self):
        chances = Counter()
        for layout in range(len(self.maps)) if "random_layout" in self.world else [None]:
            goals = self.world.get("random_goal", [None])
            goals = self.cells(layout, ".") if goals is True else goals
            for goal in goals:
                states = self.restarts(State(None, "R" if "heading" in self.world else None, frozenset(), goal, layout))
                chances.update(dict.fromkeys(states, 1 / len(self.maps) / len(goals) / len(states)))
        return chances

    def outcomes(self, state, action):
        """The chance of each (next state, reward, terminated, success). The exit is None."""
        if self.letter(state, state.position) == "+":
            return {(None, 7, True, True): 1}
        if state.heading and action < 2:
            turned = state._replace(heading="RDLU"[("RDLU".index(state.heading) + 2 * action - 1) % 4])
            return self.move(turned, (0, 0))
        down, right = STEPS[state.heading or "UDLR"[action]]
        slip = (0.25, 0.25, 0) if self.letter(state, state.position) == "*" else self.world.get("slip", (0, 0, 0))
        total = Counter()
        for step, share in zip(
            [(down, right), (-right, down), (right, -down), (-down, -right)], [1 - sum(slip), *slip], strict=True
        ):
            total.update({outcome: share * chance for outcome, chance in self.move(state, step).items() if share})
        return total

    def move(self, state, step):
        def inside(row, col):
            return min(max(row, 0), 3), min(max(col, 0), 3)

        row, col = state.position[0] + step[0], state.position[1] + step[1]
        is_refused = any(step) and self.is_wall(state, inside(row, col))
        is_stopped = is_refused or inside(row, col) != (row, col)
        row, col = state.position if is_refused else (row, col)
        wind = self.world.get("wind", [0] * 4)[state.position[1]]
        for _ in range(abs(wind)):
            row -= 0 if self.is_wall(state, inside(row - np.sign(wind), col)) else int(np.sign(wind))
        position = inside(row, col)
        letter = self.letter(state, position)
        reward = (
            -3 if letter == "=" else -self.world["costs"][position[0]][position[1]] if "costs" in self.world else -1
        )
        if is_stopped and position == state.position:
            return {(state, self.world.get("bump_reward", reward), False, False): 1}
        if letter in "K$*" and position not in state.items:
            state, reward = state._replace(items=state.items | {position}), {"$": 10, "*": 4}.get(letter, reward)
        if letter == "C":
            return {(start, -100, False, False): 1 / len(self.restarts(state)) for start in self.restarts(state)}
        position = self.cells(state.layout, "a")[0] if letter == "A" else position
        return {
            (
                state._replace(position=position),
                {"G": 100, "X": -100}.get(letter, reward),
                letter in "GX",
                letter == "G",
            ): 1
        }
