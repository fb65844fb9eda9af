"""Following a recipe, even before its plugin is installed."""

from __future__ import annotations

from contextlib import suppress
from inspect import signature
from typing import Any

from gaugekit.errors import InvalidInputError, PluginError
from gaugekit.sequences.space import SequenceSpace
from gaugekit.storage.comparison import rebuilt
from gaugekit.storage.recipes import NoRecipeError, recipe_of
from gaugekit.testing.report import ContractError


def remade(thing: object, space: SequenceSpace) -> Any:
    """Return what a file would give back, or None if nothing here can make that."""
    try:
        with suppress(PluginError):
            return rebuilt(thing, space)
        # Its name is not registered yet, but as a rule its class is the factory.
        recipe = recipe_of(thing)
        assert recipe is not None
        first, arguments = [space] * (recipe.kind == "embedding"), rebuilt(recipe.arguments, space)
    except (NoRecipeError, PluginError):
        return None
    except (InvalidInputError, TypeError) as error:
        raise ContractError(f"Following the recipe fails: {error}") from error
    try:
        signature(type(thing)).bind(*first, **arguments)
    except TypeError:
        return None
    return type(thing)(*first, **arguments)
