"""Times the project against its peers, checks every answer, and prints the tables of docs/benchmarks.md."""

import argparse
from pathlib import Path

import afterstates
import environments
import jax_env
import layers
import learners
import others
import readers
import routes
import scaling
import small
import solving

SECTIONS = {
    "routes": routes.routes,
    "route-command": routes.route_command,
    "first-runs": small.first_runs,
    "small": small.small,
    "afterstates": afterstates.afterstates,
    "solve": solving.solve,
    "control": solving.control,
    "verification": solving.verification,
    "maps": solving.real_maps,
    "by-name": solving.by_name,
    "special": solving.special,
    "readers": readers.readers,
    "learners": learners.learners,
    "plain-learners": learners.plain_learners,
    "envs": environments.envs,
    "jax": jax_env.jax_env,
    "layers": layers.layers,
    "processes": environments.processes,
    "command": environments.command,
    "others": others.others,
    "scale": scaling.scale,
    "ranks": scaling.ranks,
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--only", nargs="+", choices=SECTIONS, default=list(SECTIONS))
parser.add_argument("--seed", type=int, default=2027)
parser.add_argument("--seeds", type=int, default=3, help="how many seeds each random model is raced on")
parser.add_argument("--maps", type=Path, help="a folder with the Moving AI maps in movingai/, and nav2's in ros/")
parser.add_argument("--models", type=Path, help="a folder with the verification models")
parser.add_argument("--chart", help="where to save a chart of the leads")
options = parser.parse_args(namespace=argparse.Namespace(leads={}))
for section in options.only:
    SECTIONS[section](options)
if options.chart:
    solving.chart(options.leads, options.chart)
