"""Saving and loading a model."""

from __future__ import annotations

import json
import math
import zipfile
from typing import Final

import numpy as np
from numpy.typing import NDArray

from gaugekit._checks import parameters, require_finite, require_memory
from gaugekit._files import PathLike, about, replacing
from gaugekit._types import Value
from gaugekit.errors import GaugekitError, InvalidInputError
from gaugekit.model import Model, adopt, checked_phenotypes, require_model
from gaugekit.space import SequenceSpace
from gaugekit.storage.objects import describe_embedding, describe_gauge, make_embedding, make_gauge
from gaugekit.storage.values import Arrays, decode, encode

VERSION: Final = 1


def save(model: Model[Value], path: PathLike) -> None:
    """Write the model's space, embedding, θ and gauge to one ``.npz`` file, exact to the bit.

    A plugin's embedding or gauge needs a `recipe`. One that cannot be stored is refused, and
    nothing is written.
    """
    arrays: Arrays = {"theta": require_model(model).theta}
    content = {
        "alphabets": model.space.alphabets,
        "positions": model.space.positions,
        "embedding": describe_embedding(model.embedding),
        "gauge": None if model.gauge is None else describe_gauge(model.gauge),
    }
    if model.phenotypes is not None:
        content["phenotypes"] = model.phenotypes
    header = {"format": "gaugekit", "version": VERSION}
    header |= {name: encode(value, arrays) for name, value in content.items()}
    arrays["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    with replacing(path) as file:
        np.savez(file, **arrays)  # type: ignore[arg-type]


def load(path: PathLike) -> Model:
    """Return the model that `save` wrote. Nothing is unpickled, and no code comes from the file."""
    with about(path), open(path, "rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                sizes = sum(entry.file_size for entry in archive.infolist())
                require_memory(sizes, "Its content", "load it on a larger machine")
                arrays = {
                    e.filename.removesuffix(".npy"): _array(archive, e) for e in archive.infolist()
                }
            return _model(arrays)
        except GaugekitError:
            raise
        except Exception as error:  # a damaged archive can fail in nearly any way
            raise InvalidInputError(
                f"it is damaged or not a gaugekit model ({type(error).__name__}: {error}); "
                "copy or save it again."
            ) from error


def _array(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> NDArray[np.generic]:
    formats = np.lib.format
    with archive.open(entry) as file:
        old = formats.read_magic(file) == (1, 0)
        shape, _, dtype = (formats.read_array_header_1_0 if old else formats.read_array_header_2_0)(
            file
        )
        if math.prod(shape) * dtype.itemsize != entry.file_size - file.tell() or dtype.hasobject:
            raise ValueError(f"{entry.filename} does not hold the {dtype} array {shape} it claims")
        file.seek(0)
        return formats.read_array(file, allow_pickle=False)


def _model(arrays: Arrays) -> Model:
    header = json.loads(arrays["header"].tobytes())
    if header["format"] != "gaugekit":
        raise ValueError(f"its format is {header['format']!r}")
    if header["version"] != VERSION:
        raise InvalidInputError(
            f"its format version is {header['version']!r} and this gaugekit reads up to "
            f"{VERSION}; upgrade gaugekit."
        )
    alphabets, positions = (decode(header[name], arrays) for name in ("alphabets", "positions"))
    space = SequenceSpace.per_site(alphabets, positions)
    embedding = make_embedding(decode(header["embedding"], arrays), space)
    theta = parameters(arrays["theta"], embedding.n_features)
    require_finite(theta, "theta")
    gauge = decode(header["gauge"], arrays)
    names = checked_phenotypes(decode(header.get("phenotypes"), arrays), theta.shape[1:])
    return adopt(embedding, theta, None if gauge is None else make_gauge(gauge), names)
