"""Where a command's results go."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import click

import gaugekit as gk

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Outputs:
    """The files that the user asked for. Without `table`, it goes to stdout and words to stderr."""

    table: Path | None
    report: Path | None = None

    def check(self, *inputs: Path | None, native: bool = True) -> None:
        """Refuse a bad destination before any work is done."""
        from gaugekit._files import suffix
        from gaugekit.io.writing import KINDS

        taken = [path for path in inputs if path is not None]
        for path in filter(None, (self.table, self.report)):
            if any(
                path.resolve() == other.resolve()
                or (path.exists() and other.exists() and path.samefile(other))
                for other in taken
            ):
                raise click.UsageError(
                    f"{path} is also an input or another output; choose a new name."
                )
            if not path.resolve().parent.is_dir():
                raise click.UsageError(
                    f"{path} is in no folder that exists; create the folder first."
                )
            taken.append(path)
        if self.table and suffix(self.table) not in KINDS and not (native and self.native):
            kinds = ", ".join([*KINDS, *[".npz"] * native])
            raise click.UsageError(f"--output is {self.table}; end it in one of {kinds}.")
        if self.report:
            os.environ["MPLBACKEND"] = "Agg"  # no window opens
            from gaugekit import plot  # noqa: F401  (a missing extra is named now)

    @property
    def native(self) -> bool:
        return self.table is not None and self.table.suffix.lower() == ".npz"

    def say(self, text: object) -> None:
        click.echo(text, err=self.table is None)

    def write(self, result: gk.Model | gk.Fit | pd.DataFrame) -> None:
        import pandas as pd

        from gaugekit.io.writing import write_frame

        if self.table is None:
            frame = result if isinstance(result, pd.DataFrame) else result.to_frame()
            write_frame(frame, sys.stdout.buffer, ".csv")
            return
        if self.native:
            gk.save(getattr(result, "model", result), self.table)  # type: ignore[arg-type]
        else:
            gk.io.write_table(result, self.table)
        self.say(f"Wrote {self.table}")

    def write_report(
        self,
        result: gk.Model | gk.Fit,
        title: str,
        notes: str,
        gauges: Mapping[str, gk.Gauge] | None = None,
    ) -> None:
        if self.report:
            gk.plot.write_report(result, self.report, title=title, notes=notes, gauges=gauges)
            self.say(f"Wrote {self.report}")
