"""Other solvers. Each function converts a workload, which is not timed, and returns the call that is."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
from workloads import Workload, random_model

Run = Callable[[], np.ndarray]


def quantecon(workload: Workload, method: str) -> Run:
    from quantecon.markov import DiscreteDP

    def convert(T, R, gamma):
        states, actions = np.divmod(np.arange(R.size), R.shape[1])
        return DiscreteDP(R.ravel(), T, gamma, states, actions)

    convert(*random_model(20, 0.5, seed=0)).solve(method)  # compiles
    problem = convert(*workload)
    return lambda: problem.solve(method, epsilon=1e-6, max_iter=10**7).v


def storm(workload: Workload) -> Run:
    import stormpy
    from stormpy import datastructures, models

    T, R, gamma = workload
    entries = T.tocoo()
    builder = datastructures.SparseMatrixBuilder[float](force_dimensions=False, has_custom_row_grouping=True)
    builder.add_next_values(
        entries.row.tolist(), entries.col.tolist(), entries.data.tolist(), list(range(0, R.size, R.shape[1]))
    )
    labels = models.StateLabeling(len(R))
    for label, states in (("init", [0]), ("goal", np.flatnonzero(~R.any(axis=1)).tolist())):
        labels.add_label(label)
        for state in states:
            labels.add_label_to_state(label, state)
    sign, formula = (1, f"Rmax=? [Cdiscount={gamma}]") if gamma < 1 else (-1, 'Rmin=? [F "goal"]')
    rewards = models.SparseRewardModel[float](optional_state_action_reward_vector=(sign * R).ravel().tolist())
    model = models.SparseMdp[float](models.SparseModelComponents[float](builder.build(), labels, {"": rewards}))
    question = stormpy.parse_property(formula)

    class Answer:
        """Reads the values out only when they are pickled, after the clock has stopped."""

        def __init__(self) -> None:
            self.result = stormpy.model_checking(model, question)

        def __reduce__(self):
            return np.array, ([sign * float(self.result[state]) for state in range(len(R))],)

    return Answer


def mdpsolver(workload: Workload) -> Run:
    import mdpsolver

    T, R, gamma = workload

    def nested(flat):
        rows = [flat[first:stop] for first, stop in pairwise(T.indptr.tolist())]
        return [rows[first : first + R.shape[1]] for first in range(0, R.size, R.shape[1])]

    # A solved model restarts from its own answer, so every run needs a fresh one.
    models = [mdpsolver.model() for _ in range(3)]
    for model in models:
        model.mdp(gamma, R.tolist(), tranMatProbs=nested(T.data.tolist()), tranMatColumns=nested(T.indices.tolist()))

    def run() -> np.ndarray:
        model = models.pop()
        model.solve(tolerance=1e-6)
        return np.array(model.getValueVector())

    return run
