"""Cross-validation for optimal transport: `TransportMap().fit(X, Y).transform(Z)`."""

from ._errors import BrenierError, BrenierWarning, NotFittedError
from ._leaderboard import Leaderboard
from ._map import TransportMap, load
from ._matches import Matches
from ._potentials import Dual, Potential, from_geomloss, from_ott, from_pot, from_torch

__version__ = "0.2.0"

__all__ = [
    "BrenierError",
    "BrenierWarning",
    "Dual",
    "Leaderboard",
    "Matches",
    "NotFittedError",
    "Potential",
    "TransportMap",
    "from_geomloss",
    "from_ott",
    "from_pot",
    "from_torch",
    "load",
]
