"""Reading and writing files safely."""

from __future__ import annotations

import gzip
import os
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, Final, TypeAlias

from gaugekit.errors import GaugekitError, InvalidInputError, TooLargeError

PathLike: TypeAlias = str | os.PathLike[str]
MAX_TEXT: Final = 2**30  # bytes, after decompression


def suffix(path: PathLike) -> str:
    """Return the extension in lower case, looking past a ``.gz``."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


def read_bytes(path: PathLike, limit: int = MAX_TEXT) -> bytes:
    """Return a file's content, decompressed if its name ends in ``.gz``."""
    too_large = TooLargeError(f"it holds more than {limit:,} bytes, the limit; split it.")
    if not str(path).lower().endswith(".gz"):
        if Path(path).stat().st_size > limit:
            raise too_large
        return Path(path).read_bytes()
    pieces: list[bytes] = []
    try:
        with gzip.open(path) as file:
            while piece := file.read(2**24):
                pieces.append(piece)
                if len(pieces) << 24 > limit:
                    raise too_large
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InvalidInputError(f"it is not a whole gzip file ({error}); copy it again.") from None
    return b"".join(pieces)


def read_text(path: PathLike) -> str:
    """Return a UTF-8 file's text, with plain line ends."""
    try:
        text = read_bytes(path).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InvalidInputError(f"line {line} is not UTF-8 text; save the file as UTF-8.") from None
    if "\0" in text:
        raise InvalidInputError("it has zero bytes, so it is not UTF-8 text; save it as UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


@contextmanager
def about(path: PathLike) -> Iterator[None]:
    """Put the file's name in front of our errors."""
    try:
        yield
    except GaugekitError as error:
        if not str(error).startswith(f"{path}: "):
            error.args = (f"{path}: {error}",)
        raise


@contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """Yield a file that takes `path`'s place only once it is whole."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise InvalidInputError(f"{path} is not an ordinary file; give a file's name.")
    if not target.parent.is_dir():
        raise InvalidInputError(f"{path} is in no folder that exists; create the folder first.")
    draft = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with draft.open("xb") as file:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            yield file
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
