"""What kind of library was measured, and the model and gauge that suit it."""

from __future__ import annotations

from collections.abc import Iterable

import click
import numpy as np

import gaugekit as gk
from gaugekit.cli import choices
from gaugekit.core.abilities import feature_orders
from gaugekit.io import Measurements
from gaugekit.sequences.scans import is_scan, mutated_together


class Design:
    """The shape of a table's library."""

    space: gk.SequenceSpace
    scan: bool

    def __init__(self, data: Measurements) -> None:
        self.space = space = data.space
        distinct = dict.fromkeys(data.sequences)
        self._codes = space.encode(list(distinct))
        frequencies = space.frequencies(self._codes[:: 1 + len(distinct) // 20_000]).table
        told = [space.encode([data.wild_type])[0]] if data.wild_type else []
        self.scan, self._centre = False, frequencies.argmax(axis=1)
        for centre in [] if space.ragged else [*told, self._centre]:
            few = centre is not self._centre and (self._codes != centre).sum(axis=1).max() <= 2
            if few or is_scan(frequencies, centre):
                self.scan, self._centre = True, centre
                break
        self.wild_type = data.wild_type
        self._guessed = self.scan and not told
        if self._guessed:
            [self.wild_type] = space.decode(self._centre[None])
        self._measured = self.wild_type in distinct

    def __str__(self) -> str:
        if not self.scan:
            return "Library: combinatorial or random, since no one sequence is near most others"
        counts = (self._codes != self._centre).sum(axis=1)
        least, most = counts[counts > 0].min(), counts.max()
        mutations = f"{least} to " * bool(least < most) + f"{most} mutation{'s' * bool(most > 1)}"
        source = ", the commonest character at each site" * self._guessed
        return (
            f"Library: a scan, with {mutations} in each variant\n"
            f"Wild type: {self.wild_type}{source}; it is {'not ' * self.extrapolates}measured"
        )

    @property
    def extrapolates(self) -> bool:
        """Whether a fit would have to guess the value of a scan's wild type."""
        return self.scan and not self._measured

    def gauge(self, model: str | None, embedding: gk.Embedding | None, valued: bool) -> str:
        """Return the gauge's name. `valued` says whether the wild type's value was settled.

        A scan says little about averages over all sequences, which zero-sum parameters are. But
        in an additive model they compare a site's characters, and need no value for the wild type.
        Features that declare no orders have neither gauge.
        """
        if embedding is not None and feature_orders(embedding) is None:
            return "euclidean"
        needless = model == "additive" and self.extrapolates and not valued
        return "wild-type" if self.scan and not needless else "zero-sum"

    def embedding(self, options: Iterable[str], held: bool) -> tuple[gk.Embedding, str]:
        """Return the pairwise model, less what a scan cannot see of it, and words for that."""
        space = self.space
        if not self.scan or options:
            return choices.embedding("pairwise", options, space), "pairwise"
        additive = choices.embedding("additive", (), space)
        pairs = np.argwhere(np.triu(mutated_together(self._codes, self._centre), 1))
        if not len(pairs) or self._fits_anything(additive, held):
            return additive, "additive, since no variants here can show an interaction"
        n_pairs = space.length * (space.length - 1) // 2
        if len(pairs) == n_pairs:
            return choices.embedding("pairwise", (), space), "pairwise"
        orbits = [*([site] for site in range(space.length)), *pairs.tolist()]
        seen = gk.Hierarchy.generated_by(space, ([space.positions[i] for i in u] for u in orbits))
        return (
            gk.OneHotEmbedding(gk.TableLayout(seen), "pairwise"),
            f"pairwise, at the {len(pairs):,} of {n_pairs:,} pairs of sites that were mutated "
            "together",
        )

    def _fits_anything(self, additive: gk.Embedding, held: bool) -> bool:
        """Whether the additive model could pass through any values at all of these sequences."""
        codes = self._codes
        if held and not self._measured:
            codes = np.vstack([codes, self.space.encode([self.wild_type or ""])])
        if len(codes) > 1 + (self.space.sizes - 1).sum():
            return False
        return gk.linalg.null_space(additive.design(codes)).rank == len(codes)

    def hold(self, value: float | str | None, relative: bool) -> dict[str, float] | None:
        """Return `fit`'s argument. `relative` says if the gauge measures from the wild type."""
        if value is None and relative and self.extrapolates:
            raise click.UsageError(
                "Every effect is relative to the wild type, and no row measures it. Give its value "
                "on the scale of the measurements, such as --wild-type-value 0 if they are "
                "differences or log ratios from it. Or give --wild-type-value fit to extrapolate "
                "it from the mutants, which can shift every effect."
            )
        if value is None or isinstance(value, str):
            return None
        if self.wild_type is None:
            raise click.UsageError(
                "--wild-type-value needs --wild-type, since the file does not tell the sequence."
            )
        return {self.wild_type: value}
