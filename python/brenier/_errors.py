"""What the package raises and warns of."""


class BrenierError(ValueError):
    """The data or the settings were refused, or no candidate finished."""


class NotFittedError(BrenierError, AttributeError):
    """The map was used before `fit`."""


class BrenierWarning(UserWarning):
    """Some rows were left out as outliers, or lie outside what the map covers."""
