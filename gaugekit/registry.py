"""Gauges, embeddings, distributions and links by name.

A package offers them through the entry-point groups ``gaugekit.gauges``, ``gaugekit.embeddings``,
``gaugekit.distributions`` and ``gaugekit.links``. Listing names imports nothing; a plugin is loaded
on first use.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Generic, TypeVar, cast

from gaugekit.core.embedding import Embedding
from gaugekit.core.projection import Gauge
from gaugekit.core.protocols import JointDistribution, Link
from gaugekit.errors import Argument, InvalidInputError, PluginError

__all__ = [
    "Description",
    "describe_distribution",
    "describe_embedding",
    "describe_gauge",
    "describe_link",
    "distribution",
    "distributions",
    "embedding",
    "embeddings",
    "gauge",
    "gauges",
    "link",
    "links",
    "register_distribution",
    "register_embedding",
    "register_gauge",
    "register_link",
    "unregister_distribution",
    "unregister_embedding",
    "unregister_gauge",
    "unregister_link",
]

Made = TypeVar("Made")


@dataclass(frozen=True)
class Description:
    """What a registered name is."""

    name: str
    summary: str
    """The first paragraph of the factory's docstring."""
    signature: inspect.Signature
    """The arguments that the factory takes."""
    source: str
    """The package that offers it, or "this process"."""

    def __str__(self) -> str:
        arguments = (p.replace(annotation=p.empty) for p in self.signature.parameters.values())
        return f"{self.name}({', '.join(map(str, arguments))}): {self.summary} [{self.source}]"


class _Group(Generic[Made]):
    def __init__(self, kind: str) -> None:
        self.kind = kind
        self.registered: dict[str, Callable[..., Made]] = {}

    def names(self) -> list[str]:
        return sorted({*_installed(self.kind), *self.registered})

    def load(self, name: str) -> Callable[..., Made]:
        if name in self.registered:
            return self.registered[name]
        entry = self._entry(name)
        try:
            factory = entry.load()
            if not callable(factory):
                raise TypeError(f"it is {factory!r}, which cannot be called")
        except Exception as error:
            raise PluginError(
                f"The {self.kind} {name!r} from {_source(entry)} cannot be loaded from "
                f"{entry.value}: {type(error).__name__}: {error}. Repair or uninstall it."
            ) from error
        return cast("Callable[..., Made]", factory)

    def _entry(self, name: str) -> EntryPoint:
        if name not in _installed(self.kind):
            _installed.cache_clear()  # it may have been installed since
        entries = _installed(self.kind).get(name, [])
        if not entries:
            near = get_close_matches(str(name).lower(), self.names())
            hint = f"Did you mean {' or '.join(map(repr, near))}? " if near else ""
            raise PluginError(
                f"There is no {self.kind} named {name!r}. {hint}"
                f"The installed ones are {', '.join(self.names()) or 'none'}."
            )
        if len(entries) > 1:
            raise PluginError(
                f"The {self.kind} name {name!r} is claimed by "
                f"{' and '.join(sorted(map(_source, entries)))}; uninstall all but one, or choose "
                f"with register_{self.kind}({name!r}, factory, replace=True)."
            )
        return entries[0]

    def describe(self, name: str) -> Description:
        factory = self.load(name)
        summary = " ".join((inspect.getdoc(factory) or "").split("\n\n")[0].split())
        source = "this process" if name in self.registered else _source(self._entry(name))
        return Description(name, summary, inspect.signature(factory), source)

    def register(self, name: str, factory: Callable[..., Made], replace: bool) -> None:
        if not isinstance(name, str) or not name or not callable(factory):
            raise InvalidInputError(
                Argument("name"),
                f" is {name!r} and factory is {factory!r}; give a string, and a class or "
                f"function that makes the {self.kind}.",
            )
        if name in self.names() and not replace:
            raise PluginError(
                f"The {self.kind} name {name!r} is taken; choose another, or give replace=True."
            )
        self.registered[name] = factory

    def unregister(self, name: str) -> None:
        if self.registered.pop(name, None) is None:
            raise PluginError(
                f"No {self.kind} named {name!r} was registered in this process; an installed one "
                "is removed by uninstalling it."
            )


@cache
def _installed(kind: str) -> dict[str, list[EntryPoint]]:
    found: dict[str, list[EntryPoint]] = {}
    for entry in entry_points(group=f"gaugekit.{kind}s"):
        found.setdefault(entry.name, []).append(entry)
    return found


def _source(entry: EntryPoint) -> str:
    return f"{entry.dist.name} {entry.dist.version}" if entry.dist else entry.module


_gauges: _Group[Gauge] = _Group("gauge")
_embeddings: _Group[Embedding] = _Group("embedding")
_distributions: _Group[JointDistribution] = _Group("distribution")
_links: _Group[Link] = _Group("link")


def gauges() -> list[str]:
    """Return the names of all gauges, without importing them."""
    _installed.cache_clear()
    return _gauges.names()


def embeddings() -> list[str]:
    """Return the names of all embeddings, without importing them."""
    _installed.cache_clear()
    return _embeddings.names()


def gauge(name: str) -> Callable[..., Gauge]:
    """Return the factory of the gauge `name`, or raise `PluginError`.

    Parameters
    ----------
    name
        The name in the registry.

    Returns
    -------
    callable
    """
    return _gauges.load(name)


def embedding(name: str) -> Callable[..., Embedding]:
    """Return the factory of the embedding `name`, whose first argument is the space.

    Parameters
    ----------
    name
        The name in the registry.

    Returns
    -------
    callable
    """
    return _embeddings.load(name)


def describe_gauge(name: str) -> Description:
    """Return what the gauge `name` is and which arguments it takes. This loads it.

    Parameters
    ----------
    name
        The name in the registry.

    Returns
    -------
    Description
    """
    return _gauges.describe(name)


def describe_embedding(name: str) -> Description:
    """Return what the embedding `name` is and which arguments it takes. This loads it.

    Parameters
    ----------
    name
        The name in the registry.

    Returns
    -------
    Description
    """
    return _embeddings.describe(name)


def register_gauge(name: str, factory: Callable[..., Gauge], *, replace: bool = False) -> None:
    """Offer a gauge by name in this process.

    Parameters
    ----------
    name
        The name in the registry.
    factory
        A class or a function that makes it.
    replace
        Whether it may take a name that is in use.
    """
    _gauges.register(name, factory, replace)


def register_embedding(
    name: str, factory: Callable[..., Embedding], *, replace: bool = False
) -> None:
    """Offer an embedding by name in this process.

    Parameters
    ----------
    name
        The name in the registry.
    factory
        A class or a function that makes it, given the space first.
    replace
        Whether it may take a name that is in use.
    """
    _embeddings.register(name, factory, replace)


def unregister_gauge(name: str) -> None:
    """Undo `register_gauge`.

    Parameters
    ----------
    name
        The name in the registry.
    """
    _gauges.unregister(name)


def unregister_embedding(name: str) -> None:
    """Undo `register_embedding`.

    Parameters
    ----------
    name
        The name in the registry.
    """
    _embeddings.unregister(name)


def distributions() -> list[str]:
    """Return the names of all distributions over sequences, without importing them."""
    _installed.cache_clear()
    return _distributions.names()


def distribution(name: str) -> Callable[..., JointDistribution]:
    """Return the factory of the distribution `name`, or raise `PluginError`.

    Parameters
    ----------
    name
        The name in the registry.

    Returns
    -------
    callable
    """
    return _distributions.load(name)


def describe_distribution(name: str) -> Description:
    """Return what the distribution `name` is and which arguments it takes. This loads it.

    Parameters
    ----------
    name
        The name in the registry.

    Returns
    -------
    Description
    """
    return _distributions.describe(name)


def register_distribution(
    name: str, factory: Callable[..., JointDistribution], *, replace: bool = False
) -> None:
    """Offer a distribution by name in this process.

    Parameters
    ----------
    name
        The name in the registry.
    factory
        A class or a function that makes it.
    replace
        Whether it may take a name that is in use.
    """
    _distributions.register(name, factory, replace)


def unregister_distribution(name: str) -> None:
    """Undo `register_distribution`.

    Parameters
    ----------
    name
        The name in the registry.
    """
    _distributions.unregister(name)


def links() -> list[str]:
    """Return the names of all links, without importing them."""
    _installed.cache_clear()
    return _links.names()


def link(name: str) -> Callable[..., Link]:
    """Return the factory of the link `name`, or raise `PluginError`.

    Parameters
    ----------
    name
        The name in the registry.

    Returns
    -------
    callable
    """
    return _links.load(name)


def describe_link(name: str) -> Description:
    """Return what the link `name` is and which arguments it takes. This loads it.

    Parameters
    ----------
    name
        The name in the registry.

    Returns
    -------
    Description
    """
    return _links.describe(name)


def register_link(name: str, factory: Callable[..., Link], *, replace: bool = False) -> None:
    """Offer a link by name in this process.

    Parameters
    ----------
    name
        The name in the registry.
    factory
        A class or a function that makes it.
    replace
        Whether it may take a name that is in use.
    """
    _links.register(name, factory, replace)


def unregister_link(name: str) -> None:
    """Undo `register_link`.

    Parameters
    ----------
    name
        The name in the registry.
    """
    _links.unregister(name)
