"""Times the project against its peers, checks every answer, and prints the tables of docs/benchmarks.md."""

import argparse

import environments
import others
import scaling
import solving

SECTIONS = {
    "solve": solving.solve,
    "by-name": solving.by_name,
    "special": solving.special,
    "envs": environments.envs,
    "processes": environments.processes,
    "others": others.others,
    "scale": scaling.scale,
    "ranks": scaling.ranks,
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--only", nargs="+", choices=SECTIONS, default=list(SECTIONS))
parser.add_argument("--seed", type=int, default=2027)
parser.add_argument("--map", help="a 512 x 512 Moving AI map with open corners, to time as well")
parser.add_argument("--chart", help="where to save a chart of the leads")
options = parser.parse_args()
for section in options.only:
    SECTIONS[section](options)
