"""Models of the PRISM benchmark suite (Kwiatkowska, Norman and Parker, QEST 2012), read from explicit files.

A file has `actions` (how many rows each state owns), `entries` (how many each row owns), `successor`,
`probability`, `reward` (for each row, to maximise) and `start`. Targets are absorbing and pay 0.
"""

from pathlib import Path

import numpy as np
from scipy import sparse
from workloads import Workload

# Storm's question, and the value at the start.
VERIFICATION = {
    "consensus-steps": ("Rmin", -768),
    "consensus-disagree": ("Pmax", 0.156073064),
    "csma-time": ("Rmin", -93.62411801),
    "firewire-time": ("Rmax", 365),
    "wlan-time": ("Rmin", -1325),
    "zeroconf-clash": ("Pmax", 0.00106079694),
    "firewire-deadline": ("Pmin", -0.97549438),
    "wlan-cost": ("Rmin", -7625),
    "crowds": ("Pmax", 0.1047867889),
    "consensus-heads": ("Pmin", -0.3173828125),
}


def read(path: Path) -> tuple[Workload, int]:
    """The model at gamma 1, and its start."""
    with np.load(path) as file:
        available = np.arange(file["actions"].max()) < file["actions"][:, None]
        R, counts = np.full(available.shape, -np.inf), np.zeros(available.shape, np.int32)
        R[available], counts[available] = file["reward"], file["entries"]
        starts = np.append(0, counts.cumsum()).astype(np.int32)
        T = sparse.csr_array((file["probability"], file["successor"].astype(np.int32), starts), (R.size, len(R)))
        return Workload(T, R, 1.0), int(file["start"].item())
