"""Saving and loading a model."""

from __future__ import annotations

import json
import math
import zipfile
from reprlib import repr as brief
from typing import Final

import numpy as np
from numpy.typing import NDArray

from gaugekit._utils.checks import parameters, require_finite, require_memory
from gaugekit._utils.files import PathLike, about, replacing
from gaugekit._utils.types import Value
from gaugekit.core.embedding import offers, require_embedding
from gaugekit.core.links import checked_links
from gaugekit.core.projection import Gauge
from gaugekit.errors import GaugekitError, InvalidInputError
from gaugekit.models.model import Model, adopt, checked_phenotypes, require_model
from gaugekit.sequences.space import stored_space
from gaugekit.storage import version1
from gaugekit.storage.comparison import require_same_link, require_storable
from gaugekit.storage.values import Arrays, decode, encode

VERSION: Final = 2


def save(model: Model[Value], path: PathLike) -> None:
    """Write the model's space, embedding, θ and gauge to one ``.npz`` file, exact to the bit.

    A plugin's embedding, distribution or gauge needs a `recipe`. That is followed first, and if it
    makes anything else, the model is refused and nothing is written. Features with none are stored
    as a map of patterns, if they have `depends_on` or a small space.

    Parameters
    ----------
    model
        A `Model`.
    path
        The file.

    Examples
    --------
    >>> gk.save(gk.Model(additive(gk.SequenceSpace("AC", 1)), [0, 1, 3]), "model.npz")
    >>> gk.load("model.npz").predict(["C"]).tolist()
    [3.0]
    """
    require_storable(require_model(model).embedding, model.gauge)
    arrays: Arrays = {"theta": model.theta}
    content = {
        "alphabets": model.space.alphabets,
        "positions": model.space.positions,
        "embedding": model.embedding,
        "gauge": model.gauge,
    }
    if model.space.ragged:
        content["lengths"] = list(model.space.lengths)
    if model.phenotypes is not None:
        content["phenotypes"] = model.phenotypes
    if model.link is not None:
        require_same_link(model.link, model.space)
        content["link"] = model.link
    header = {"format": "gaugekit", "version": VERSION}
    header |= {name: encode(value, arrays) for name, value in content.items()}
    arrays["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    with replacing(path) as file:
        np.savez(file, **arrays)  # type: ignore[arg-type]


def load(path: PathLike) -> Model:
    """Return the model that `save` wrote. Nothing is unpickled, and no code comes from the file.

    Parameters
    ----------
    path
        The file.

    Returns
    -------
    Model
    """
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
    if header["version"] not in (1, VERSION):
        raise InvalidInputError(
            f"its format version is {header['version']!r} and this gaugekit reads up to "
            f"{VERSION}; upgrade gaugekit."
        )
    alphabets, positions = (
        decode(header[name], arrays, None) for name in ("alphabets", "positions")
    )
    space = stored_space(alphabets, positions, header.get("lengths", ()))
    parts = {kind: decode(header[kind], arrays, space) for kind in ("embedding", "gauge")}
    if header["version"] == 1:
        parts = {kind: own and version1.made(kind, own, space) for kind, own in parts.items()}
    embedding, gauge = require_embedding(parts["embedding"]), parts["gauge"]
    if not (gauge is None or offers(gauge, Gauge)):
        raise ValueError(f"its gauge is {brief(gauge)}")
    theta = parameters(arrays["theta"], embedding.n_features)
    require_finite(theta, "theta")
    names = checked_phenotypes(decode(header.get("phenotypes"), arrays, None), theta.shape[1:])
    link = checked_links(decode(header.get("link"), arrays, space), theta.shape[1:])
    return adopt(embedding, theta, gauge, names, link)
