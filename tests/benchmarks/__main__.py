"""Run the benchmarks named on the command line, or all of them, and print Markdown tables."""

import importlib
import sys

NAMES = [
    "first_runs",
    "fixing",
    "null_spaces",
    "fitting",
    "defaults",
    "links",
    "features",
    "landscapes",
    "analysis",
    "files",
    "shapes",
    "operations",
]

for name in sys.argv[1:] or NAMES:
    if name not in NAMES:
        sys.exit(f"There is no benchmark {name!r}; choose from {', '.join(NAMES)}.")
    print(f"\n## {name}")
    importlib.import_module(name).main()
