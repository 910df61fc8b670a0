"""Other solvers. Each function converts a workload, which is not timed, and returns the call that is."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
from workloads import Workload, random_model

Run = Callable[[], np.ndarray]


def quantecon(workload: Workload, method: str) -> Run:
    from quantecon.markov import DiscreteDP

    def convert(T, R, gamma):
        pairs = np.flatnonzero(-np.inf < R)
        return DiscreteDP(R.ravel()[pairs], T[pairs], gamma, *np.divmod(pairs, R.shape[1]))

    convert(*random_model(20, 0.5, seed=0)).solve(method)  # compiles
    problem = convert(*workload)
    return lambda: problem.solve(method, epsilon=1e-6, max_iter=10**7).v


def storm(workload: Workload, question: str = "Rmin") -> Run:
    """At gamma 1 the `question` is Rmin or Rmax until an absorbing state, or Pmin or Pmax of taking a row that pays."""
    import stormpy
    from stormpy import datastructures, models

    available = -np.inf < workload.R
    T, reward, owner = workload.T[np.flatnonzero(available)], workload.R[available], available.nonzero()[0]
    entries, n_states = T.tocoo(), len(available)
    builder = datastructures.SparseMatrixBuilder[float](force_dimensions=False, has_custom_row_grouping=True)
    first_rows = owner.searchsorted(np.arange(n_states)).tolist()
    builder.add_next_values(entries.row.tolist(), entries.col.tolist(), entries.data.tolist(), first_rows)

    moves_on = np.bincount(entries.row, entries.col != owner[entries.row]) > 0
    goal = np.bincount(owner, moves_on | (reward != 0)) == 0
    if question[0] == "P":  # a target is an absorbing state that no row enters unpaid
        goal[entries.col[(reward == 0)[entries.row] & moves_on[entries.row]]] = False
    labels = models.StateLabeling(n_states)
    for label, states in (("init", [0]), ("goal", np.flatnonzero(goal).tolist())):
        labels.add_label(label)
        for state in states:
            labels.add_label_to_state(label, state)
    formula = f"Rmax=? [Cdiscount={workload.gamma}]" if workload.gamma < 1 else f'{question}=? [F "goal"]'
    sign = -1 if formula[1:4] == "min" else 1
    rewards = models.SparseRewardModel[float](optional_state_action_reward_vector=(sign * reward).tolist())
    model = models.SparseMdp[float](models.SparseModelComponents[float](builder.build(), labels, {"": rewards}))
    asked = stormpy.parse_property(formula)

    class Answer:
        """Reads the values out only when they are pickled, after the clock has stopped."""

        def __init__(self) -> None:
            self.result = stormpy.model_checking(model, asked)

        def __reduce__(self):
            values = np.array([sign * float(self.result[state]) for state in range(n_states)])
            return np.array, (np.where(goal, 0.0, values),)

    return Answer


def mdpsolver(workload: Workload) -> Run:
    import mdpsolver

    T, R, gamma = workload

    pairs = np.flatnonzero(-np.inf < R)
    T, first_rows = T[pairs], pairs.searchsorted(np.arange(0, R.size + 1, R.shape[1]))

    def split(flat, starts):
        return [flat[first:stop] for first, stop in pairwise(starts.tolist())]

    chances, columns = (split(split(flat.tolist(), T.indptr), first_rows) for flat in (T.data, T.indices))
    # A solved model restarts from its own answer, so every run needs a fresh one.
    models = [mdpsolver.model() for _ in range(3)]
    for model in models:
        model.mdp(gamma, split(R.ravel()[pairs].tolist(), first_rows), tranMatProbs=chances, tranMatColumns=columns)

    def run() -> np.ndarray:
        model = models.pop()
        model.solve(tolerance=1e-6)
        return np.array(model.getValueVector())

    return run
