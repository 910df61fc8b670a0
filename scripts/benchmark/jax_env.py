"""The JAX env against gymnax's own FourRooms."""

import math
from argparse import Namespace

from timing import best_time, header, row, times

N_COPIES = 4096
N_STEPS = 500
N_ROUNDS = 9


def compiled_play(env, params, seed: int):
    """A function that plays random actions in every copy. The keys are split inside it, as in a training loop."""
    import jax

    reset_key, action_key, step_key = jax.random.split(jax.random.key(seed), 3)
    _, first_states = jax.vmap(env.reset, (0, None))(jax.random.split(reset_key, N_COPIES), params)
    all_actions = jax.random.randint(action_key, (N_STEPS, N_COPIES), 0, env.num_actions)

    @jax.jit
    def play(states, keys, all_actions, params):
        def step(states, given):
            key, actions = given
            copy_keys = jax.random.split(key, N_COPIES)
            observations, states, rewards, *flags, _ = jax.vmap(env.step, (0, 0, 0, None))(
                copy_keys, states, actions, params
            )
            return states, (observations.sum(), rewards.sum(), [flag.sum() for flag in flags])

        return jax.lax.scan(step, states, (keys, all_actions))

    def work():
        return jax.block_until_ready(play(first_states, step_keys, all_actions, params))

    step_keys = jax.random.split(step_key, N_STEPS)
    work()
    return work


def jax_env(options: Namespace) -> None:
    import gymnax

    import gridworld_env.jax

    header(f"{N_COPIES:,} copies of four-rooms", "ours", "gymnax's FourRooms-misc", "lead")
    theirs = compiled_play(*gymnax.make("FourRooms-misc"), options.seed)
    for observation in ("index", "coords"):
        mine = compiled_play(*gridworld_env.jax.make(preset="four-rooms", observation=observation), options.seed)
        my_seconds = math.inf
        their_seconds = math.inf
        for _ in range(N_ROUNDS):  # in turns, so that both meet the same load
            my_seconds = min(my_seconds, best_time(mine, most=1).seconds)
            their_seconds = min(their_seconds, best_time(theirs, most=1).seconds)
        rates = [f"{N_COPIES * N_STEPS / seconds:,.0f} steps/s" for seconds in (my_seconds, their_seconds)]
        row(f'`observation="{observation}"`', *rates, times(their_seconds / my_seconds))
