"""``python -m gaugekit`` is the command ``gaugekit``."""

from gaugekit.cli import main

main()
