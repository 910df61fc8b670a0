"""Playing episodes: a policy in an env, and a model as an env."""
