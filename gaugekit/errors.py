"""The errors that gaugekit raises on purpose."""


class GaugekitError(Exception):
    """The base of every gaugekit error."""


class InvalidInputError(GaugekitError, ValueError):
    """An argument has a value that cannot be used."""


class NotAGaugeError(InvalidInputError):
    """A subspace is not a complement of the freedom space."""


class NotHierarchicalError(InvalidInputError):
    """A family of orbits or a zero set is not closed."""


class IncompatibleEmbeddingError(InvalidInputError):
    """A gauge or an operation does not suit the embedding."""


class TooLargeError(InvalidInputError):
    """A job is past a size limit. It was refused before allocating."""


class PluginError(GaugekitError):
    """A plugin cannot be found or loaded."""


class ConvergenceError(GaugekitError, RuntimeError):
    """A solver did not reach its tolerance, and so has no result."""
