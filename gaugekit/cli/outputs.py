"""Where a command's results go."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import filterfalse
from pathlib import Path
from typing import TYPE_CHECKING

import click

import gaugekit as gk

if TYPE_CHECKING:
    import pandas as pd

    from gaugekit._utils.types import BoolArray


@dataclass(frozen=True)
class Outputs:
    """The files that the user asked for. With none, a table goes to stdout, words to stderr."""

    files: tuple[Path, ...]
    report: Path | None = None

    def check(self, *inputs: Path | None, native: bool = True) -> None:
        """Refuse a bad destination before any work is done."""
        from gaugekit._utils.files import require_writable, suffix

        taken = [path for path in inputs if path is not None]
        for path in filter(None, (*self.files, self.report)):
            if any(
                path.resolve() == other.resolve()
                or (path.exists() and other.exists() and path.samefile(other))
                for other in taken
            ):
                raise click.UsageError(
                    f"{path} is also an input or another output; choose a new name."
                )
            require_writable(path)
            taken.append(path)
        for path in self.files:
            from gaugekit.io.writing import KINDS  # and pandas, which a report alone does without

            if suffix(path) not in KINDS and not (native and _is_native(path)):
                kinds = ", ".join([*KINDS, *[".npz"] * native])
                raise click.UsageError(f"--output is {path}; end it in one of {kinds}.")
        if self.report:
            if self.report.suffix.lower() not in (".html", ".htm"):
                raise click.UsageError(f"--report is {self.report}; end it in .html.")
            os.environ["MPLBACKEND"] = "Agg"  # no window opens
            from gaugekit import plot  # noqa: F401  (a missing extra is named now)

    @property
    def has_table(self) -> bool:
        return not self.files or not all(map(_is_native, self.files))

    def check_storable(self, embedding: gk.Embedding, gauge: gk.Gauge, link: gk.LinkLike) -> None:
        """Refuse a model that a native file cannot hold, before it is fitted."""
        if any(map(_is_native, self.files)):
            from gaugekit.storage.comparison import require_same_link, require_storable

            require_storable(embedding, gauge)
            if not isinstance(link, str | None):
                require_same_link(link, embedding.space)

    def say(self, text: object) -> None:
        click.echo(text, err=not self.files)

    def write(self, result: gk.Model | pd.DataFrame, frame: pd.DataFrame | None = None) -> None:
        """Write a model to every file, with `frame` as its table, or a table to those that are."""
        import pandas as pd

        if isinstance(result, pd.DataFrame):
            self._write_tables(result)
            return
        self._save(result)
        if self.has_table:
            self._write_tables(result.to_frame() if frame is None else frame, result.embedding)

    def write_fit(
        self, fit: gk.Fit[gk.Value], uncertainty: bool = False, noise: float | None = None
    ) -> gk.FloatArray | None:
        """Write a fit, and return its standard errors if they are asked for.

        The model comes first. Should a further column fail, the table is written without it.
        """
        from gaugekit.models.frames import parameter_frame

        self._save(fit.model)
        model, columns = fit.model, {"value": fit.model.theta}
        further: dict[str, gk.FloatArray | BoolArray] = {}
        errors = None
        try:
            if self.has_table:
                further["determined"] = fit.determined
            if uncertainty:
                errors = fit.standard_errors(noise)
                if self.has_table:
                    further["penalty_dependence"] = fit.penalty_dependence()
                    further["standard_error"] = errors
        finally:
            if self.has_table:
                frame = parameter_frame(model.embedding, columns | further, model.phenotypes)
                self._write_tables(frame, model.embedding)
        return errors

    def _save(self, model: gk.Model[gk.Value]) -> None:
        for path in filter(_is_native, self.files):
            gk.save(model, path)
            self.say(f"Wrote {path}")

    def _write_tables(self, frame: pd.DataFrame, embedding: gk.Embedding | None = None) -> None:
        from gaugekit.io.features import whole_frame
        from gaugekit.io.writing import write_frame

        frame = frame if embedding is None else whole_frame(frame, embedding)
        if not self.files:
            write_frame(frame, sys.stdout.buffer, ".csv")
        for path in filterfalse(_is_native, self.files):
            gk.io.write_table(frame, path)
            self.say(f"Wrote {path}")

    def write_report(
        self,
        result: gk.AnySubject | gk.Landscape,
        title: str,
        notes: str,
        gauges: Mapping[str, gk.Gauge] | None = None,
        standard_errors: gk.FloatArray | None = None,
    ) -> None:
        if self.report:
            gk.plot.write_report(
                result,
                self.report,
                title=title,
                notes=notes,
                gauges=gauges,
                standard_errors=standard_errors,
            )
            self.say(f"Wrote {self.report}")


def _is_native(path: Path) -> bool:
    return path.suffix.lower() == ".npz"
