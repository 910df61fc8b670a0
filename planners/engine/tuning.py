"""The heuristic numbers that steer the engine. They change its speed, and never whether a bound is true."""

# Inspecting a model

WIDE_STATE = 200
"""With this many entries a state, a search costs more than the few sweeps that it could save."""
DISTINCT_SHARE = 0.5
"""Backups go through afterstates if the distinct rows hold at most this share of the entries."""
BALL_STEPS, BALL_STATES = 7, 4000
"""A model mixes fast if so few steps reach so many states. On a map they reach a few hundred."""
LIKELY = 1e-4
"""Rarer moves do not count toward that, since they hardly mix anything."""
SAMPLES, SPARE_SAMPLES = 3, 100
"""The number of places at which a large model is inspected, and how many more are tried in place of walls."""
ISLANDS, ISLAND_STATES, ISLAND_SAMPLES = 32, 2**14, 11
"""A component is an island if the model has room for so many, and it is small enough to stay in the cache."""
POCKET_STATES = 20
"""A sample that reaches no more than this is a wall or a closed corner, and says nothing of the rest."""
TWO_WAY_SHARE = 0.3
"""Where this share of states can undo a move, there is one large component, and looking for it is wasted."""
BACK_EDGE_SHARE = 0.05
"""With fewer entries than this leading backward in depth-first order, a sweep goes once round every cycle."""
SURVIVING_SHARE = 0.9
"""Passes that rule out end components give way to a reversed graph once this share of the states survives one."""
CYCLIC_SHARE = 0.2
"""If this share of the states will be swept again and again, a copy of the model in their order repays its cost."""
FLOOR_FACTOR = 10
"""At gamma 1, values start at this multiple of a pessimistic guess. Too low costs little, and too high a lot."""

# Sweeps

COMPONENT_SWEEPS = 120
"""A component that needs more costs less to solve by BiCGSTAB."""
SLOW_CONTRACTION, CONTRACTION_SWEEPS = 0.8, 4
"""Once Jacobi sweeps shrink the span by less than this each, over so many, BiCGSTAB is cheaper."""
EVALUATION_SWEEPS = 10
"""After each optimality sweep of modified policy iteration, when whole sweeps are asked for."""
BATCH_ENTRIES = 30_000_000
"""The work between two looks at the driver: a few hundredths of a second, so that Ctrl-C is prompt."""
EXTRAPOLATION_SWEEPS, MOVING_SHARE = 4, 1e-3
"""The shortest batch whose gains look geometric, and the least gain, against the largest, that shows the ratio."""
UNDISCOUNTED_SWEEPS, SWEEPS_PER_STATE = 10_000, 20
"""At gamma 1, sweeps that have not halved the residual in this long may be chasing an unreachable total."""

# The window

WINDOW_HOPS = 60
"""Errors at the window's far edge have died out after this many steps back, at ordinary slips."""
LONGEST_HOP = 3
"""In widths of the search's front. A slip against the flow crosses about one."""
POLICY_SWEEPS = 3
"""After each optimality sweep. More of them polish a policy that is about to change."""
RETIREMENT = 0.15
"""States leave the window at this share of the tolerance, as their successors still move a little afterwards."""
WINDOW_SWEEPS, WINDOW_SWEEPS_PER_SIDE = 600, 3
"""What the Krylov rung costs on a map, in sweeps of each state: at least so many, or so many a cell of its side."""
KRYLOV_REDUCTION = 1e-13
"""What that buys. A window that does not advance must shrink its residual at least as fast."""
GRACE, MAP_GRACE = 0.08, 0.5
"""The share of that cost which the first window may take before any state leaves it: more on maps, which suit it."""
USUAL_SWEEPS, MOST_STRETCH = 40, 4
"""Where states need a multiple of these sweeps, values diffuse and the policy is stable. Policy sweeps then grow by
that multiple, and hops, like the reach of a random walk, by its root."""
CHECK_ROUNDS = 8
"""The window's progress is measured over this many rounds."""
PASS_CONTRACTION = 0.1
"""A pass that shrinks the residual by less shows that values circulate, against the order."""
BLOCK_STATES, BLOCK_WINDOWS = 2**18, 4
"""The least that is laid out at once, in states and in windows. Blocks overlap by one window."""
MOST_LANES, MOST_PADDING = 8, 2
"""Rows up to this wide are padded to one width if that no more than doubles them: unrolled loops repay it."""

# Linear solves

FORCING = 0.05
"""While the policy changes, an evaluation need only cut its residual to this share."""
AFTERSTATE_FORCING = 0.5
"""The same where actions share afterstates, which makes an improvement cheap beside an evaluation."""
STRICT_FORCING, INEXACT_ROUNDS = 1e-4, 5
"""The share once the residual has not halved in so many rounds, since rough evaluations may be the cause."""
FINEST_REDUCTION = 1e-9
"""Beyond this BiCGSTAB's own residual drifts from the true one, so the next round does the rest."""
RELAXATION = 0.9
"""The share of fill that moves to the diagonal. All of it suits diffusion best, but can leave a zero pivot."""
KRYLOV_STEPS, KRYLOV_STEPS_PER_SIDE = 30, 0.25
"""What a sparse LU costs in BiCGSTAB steps: so many, and so many more for each cell along a square map's side."""
SETUP_STEPS = 4
"""What a round costs before its first BiCGSTAB step, in such steps. So many are always worth taking."""
STALL_ROUNDS = 12
"""Rounds of whole sweeps that may pass without halving the residual."""
KRYLOV_ROUNDS = 30
"""Policy iteration may go this many rounds without halving its residual while a threshold moves into place."""
DENSE_STATES = 99
"""Up to here dense LU is quickest, needs no scipy, and stays on one thread."""
DENSE_COMPONENT = 48
"""In a larger model, a component up to this size costs less to eliminate than to sweep."""
LU_CUTOFFS: tuple[float, ...] = (0.0, 1e-6, 1e-3)
"""Entries up to each of these are left out in turn, until the rest can be factorised."""
LU_FILL, LU_LEAST_FILL = 40, 300_000
"""The most entries that a factor may have, for each in the chain and in any case. Only random models have more."""
LU_ENTRIES = 30_000_000
"""SuperLU counts its storage in 32 bits, and fails on chains a few times as large."""
ROUGH_LU_DROP, ROUGH_LU_ENTRIES = 1e-3, 500_000
"""The threshold LU drops entries below this share. On a random graph its time is quadratic, hence the limit."""
WITHOUT_LU = 20
"""Where no LU can be had, BiCGSTAB gets this many times the steps, since nothing comes after it."""
LU_STEPS = 20
"""Of BiCGSTAB around an LU. One is enough unless entries were left out."""
SWEEPS_BETWEEN_SOLVES = 8
"""They carry each policy's good news further than one improvement does, for a fraction of an LU's cost."""
BEYOND_ROUNDING = 1e6
"""A fall or a residual below this many times the rounding error may be no more than that error, added up."""
FORESIGHT_CUT, LEAST_FORESIGHT = 100, 1 - 1e-7
"""When a direct solve makes values worse, later ones look this many times less far ahead, down to this discount."""
IDLE_ROUNDS = 3
"""Direct solves stop after this many in a row that neither raise a lower bound nor halve the residual."""

# Stopping, certificates and ties

RESIDUAL_SHARE = 0.4
"""Of tol / horizon, for the residual. It can count on both sides, and the rest of tol is left for ties."""
LIKELY_HORIZON, STEPS_PER_SIDE = 1000, 30
"""The first guess at gamma 1, without step costs to go by. A certificate that falls short corrects it."""
FINEST_OWN_RESIDUAL = 1e-7
"""As a share of tol: the least that refinement aims for, however long a large value makes the horizon look."""
MOST_TIGHTENING = 1e-3
"""The most that one failed certificate shrinks the tolerance by, since it may have failed for lack of accuracy."""
ILL_CONDITIONED = 1e-3
"""Where rounding reaches this share of the rewards, a policy's values no longer tell good actions from bad."""
TIE_ROOM = 10
"""A quick bound on the horizon will do if it leaves ties a margin of this many times the residual."""
LONGEST_HORIZON = 1e10
"""Where near-best policies can linger longer than this, the two-sided certificate is finer."""
PLATEAU_SPREADS = (0, 1e-15, 1e-13, 1e-11, 1e-9)
"""The steps, as shares of the values' size, that count as level. Each is tried if the last left room to linger."""
TOTAL_GROWTH = 1e6
"""Where the error that is solved for passes its limit, the next try allows this many times as much."""
TIE_MARGIN = 1e-4
"""The margin for ties in the two-sided certificate, as a share of tol. A policy may lose it at every step."""
TOLLS = (1e-21, 1e-18, 1e-15, 1e-12)
"""If that policy fails, the next ones pay these shares of the values' size for each step, and so linger ever less."""
VISIBLE_STEPS = 50
"""A value shows the time to the prize if it is this many times tol away from that of never arriving."""
ARRIVAL_STEPS = (1e-3, 0.1)
"""Arrival times are settled to the first share of a step on small models, and the second at a million states."""
QUICKEST_DISCOUNT = 1 - 1e-12
"""The quickest way to an ending is found under this discount, which gives even endless policies a usable value."""
PROXIMAL_DISCOUNTS = (1 - 1e-9, 1 - 1e-12, 1 - 1e-14)
"""Relative values come from discounted solves. Each cuts the error by about 1 - discount times the mixing time."""
PROXIMAL_CONTRACTION = 0.1
"""A solve that cuts it by less hands over to the next discount."""
