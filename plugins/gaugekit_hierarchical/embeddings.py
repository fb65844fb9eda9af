"""The hierarchical embeddings. Their orbits go by order, then by site; tables are row-major."""

from __future__ import annotations

from numbers import Integral

import gaugekit as gk


def from_hierarchy(hierarchy: gk.Hierarchy) -> gk.OneHotEmbedding:
    """A parameter for every pattern of the orbits in `hierarchy`.

    Parameters
    ----------
    hierarchy
        The orbits that have parameters.

    Returns
    -------
    OneHotEmbedding
    """
    if not isinstance(hierarchy, gk.Hierarchy):
        raise gk.InvalidInputError(
            gk.Argument("hierarchy"),
            f" is {hierarchy!r}; give a Hierarchy, as from Hierarchy.generated_by.",
        )
    return gk.OneHotEmbedding(gk.TableLayout(hierarchy), "hierarchical")


def k_order(space: gk.SequenceSpace, k: int) -> gk.OneHotEmbedding:
    """Interactions among any k sites or fewer.

    Parameters
    ----------
    space
        The sequences.
    k
        The highest order.

    Returns
    -------
    OneHotEmbedding
    """
    _require_order(k)
    return gk.TableLayout(gk.Hierarchy.up_to_order(space, k)).embedding()


def k_adjacent(space: gk.SequenceSpace, k: int) -> gk.OneHotEmbedding:
    """Interactions within each window of k consecutive sites, whatever their labels.

    Parameters
    ----------
    space
        The sequences.
    k
        The width of a window.

    Returns
    -------
    OneHotEmbedding
    """
    _require_order(k)
    windows = (space.positions[i : i + k] for i in range(max(space.length - k, 0) + 1))
    name = "neighbor" if k == 2 else f"{k}-adjacent"
    return gk.OneHotEmbedding(gk.TableLayout(gk.Hierarchy.generated_by(space, windows)), name)


def additive(space: gk.SequenceSpace) -> gk.OneHotEmbedding:
    """A constant, and an effect for each character at each site.

    Parameters
    ----------
    space
        The sequences.

    Returns
    -------
    OneHotEmbedding
    """
    return k_order(space, 1)


def neighbor(space: gk.SequenceSpace) -> gk.OneHotEmbedding:
    """The additive model, and interactions between adjacent sites.

    Parameters
    ----------
    space
        The sequences.

    Returns
    -------
    OneHotEmbedding
    """
    return k_adjacent(space, 2)


def pairwise(space: gk.SequenceSpace) -> gk.OneHotEmbedding:
    """The additive model, and interactions between all pairs of sites: a Potts model.

    Parameters
    ----------
    space
        The sequences.

    Returns
    -------
    OneHotEmbedding
    """
    return k_order(space, 2)


def _require_order(k: int) -> None:
    if isinstance(k, bool) or not isinstance(k, Integral) or k < 0:
        raise gk.InvalidInputError(
            gk.Argument("k"), f" is {k!r}; give a number of sites, 0 or more."
        )
