"""The command ``gaugekit``. Commands import what they need when they run, so that help is quick."""

import atexit
import gc
import logging
import sys
from importlib.util import find_spec


def main() -> None:
    """Run the command line."""
    if not find_spec("click"):
        sys.exit(
            'The command needs the extra "cli". In a clone of gaugekit, run: pip install ".[cli]"'
        )
    # Imports and the compiler make a million lasting objects, which the collector need not visit
    # again and again, nor at the exit.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    from gaugekit.cli.commands import gaugekit

    logger = logging.getLogger("gaugekit")

    def first_only(record: logging.LogRecord) -> bool:  # every kernel says that it is compiling
        logger.setLevel(logging.WARNING)
        return True

    logger.setLevel(logging.INFO)
    logger.addFilter(first_only)
    logger.addHandler(logging.StreamHandler())
    gaugekit()
