import gymnasium as gym


def make(**arguments):
    return gym.make("GridWorld-v0", **arguments)


def distribution(outcomes):
    """A row of P with repeated outcomes added up."""
    merged = {}
    for probability, *outcome in outcomes:
        merged[tuple(outcome)] = merged.get(tuple(outcome), 0) + probability
    return merged


def newest(name):
    """The id of the installed Gymnasium's latest version of an env."""
    return max(spec.id for spec in gym.registry.values() if spec.name == name and spec.namespace is None)
