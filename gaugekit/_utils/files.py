"""Reading and writing files safely."""

from __future__ import annotations

import gzip
import os
import re
import signal
import threading
import uuid
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from mmap import ACCESS_READ, mmap
from pathlib import Path
from reprlib import repr as brief
from typing import BinaryIO, Final, TypeAlias

from gaugekit.errors import GaugekitError, InvalidInputError, TooLargeError

PathLike: TypeAlias = str | os.PathLike[str]
Content: TypeAlias = bytes | mmap
MAX_TEXT: Final = 2**30  # bytes, after decompression


def suffix(path: PathLike) -> str:
    """Return the extension in lower case, looking past a ``.gz``."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


def unpacked(path: PathLike, limit: int = MAX_TEXT) -> tuple[str, Content]:
    """Return the extension and the content of a file, or of the one in a ``.gz`` or ``.zip``."""
    packing = Path(path).suffix.lower()
    if packing not in (".gz", ".zip"):
        _require_size(size := Path(path).stat().st_size, limit)
        with open(path, "rb") as plain:  # copying a large file would take as long as parsing it
            large = size > 2**20
            return packing, mmap(plain.fileno(), 0, access=ACCESS_READ) if large else plain.read()
    try:
        if packing == ".gz":
            with gzip.open(path) as file:
                return suffix(path), _read(file.read, limit)
        with zipfile.ZipFile(path) as archive:
            names = [
                name for name in archive.namelist() if not re.search(r"/$|(^|/)(\.|__MACOSX)", name)
            ]
            if len(names) != 1:
                raise InvalidInputError(
                    f"it holds the files {brief(names)}; unpack the one to read."
                )
            with archive.open(names[0]) as member:
                return Path(names[0]).suffix.lower(), _read(member.read, limit)
    except (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile, RuntimeError) as error:
        raise InvalidInputError(
            f"it is not a whole {packing} file ({error}); copy it again."
        ) from None


def _read(read: Callable[[int], bytes], limit: int) -> bytes:
    pieces: list[bytes] = []
    while piece := read(2**24):
        pieces.append(piece)
        _require_size(len(pieces) << 24, limit)
    return b"".join(pieces)


def _require_size(size: int, limit: int) -> None:
    if size > limit:
        raise TooLargeError(f"it holds more than {limit:,} bytes, the limit; split it.")


def decoded(content: Content) -> str:
    """Return UTF-8 as text. A byte that is not becomes a mark that no number or sequence has."""
    if content.find(b"\0") >= 0:
        raise InvalidInputError("it has zero bytes, so it is not UTF-8 text; save it as UTF-8.")
    return str(content, "utf-8-sig", "replace")


def plain_text(content: Content) -> str:
    """Return `decoded` text with plain line ends."""
    return decoded(content).replace("\r\n", "\n").replace("\r", "\n")


@contextmanager
def about(path: PathLike) -> Iterator[None]:
    """Mark our errors as being about the file."""
    try:
        yield
    except GaugekitError as error:
        error.path = error.path or path
        raise


def require_writable(path: PathLike) -> None:
    """Refuse a destination that `replacing` would refuse, or could not write."""
    with _draft(path):
        pass


@contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """Yield a file that takes `path`'s place only once it is whole."""
    with _draft(path) as (draft, target):
        with draft.open("wb") as file:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            yield file
        draft.replace(target)


@contextmanager
def _draft(path: PathLike) -> Iterator[tuple[Path, Path]]:
    """Yield a new empty file that will not be left behind, and the file that it is to become."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise InvalidInputError(f"{path} is not an ordinary file; give a file's name.")
    if not target.parent.is_dir():
        raise InvalidInputError(f"{path} is in no folder that exists; create the folder first.")
    # Renaming would replace a file that may not be written, and root may write any.
    if target.exists() and not (target.stat().st_mode & 0o222 and os.access(target, os.W_OK)):
        raise InvalidInputError(f"{path} is read-only; choose another name, or make it writable.")
    draft = target.with_name(f".{uuid.uuid4().hex}.part")
    with _removed_at_exit(draft):
        try:
            draft.touch(exist_ok=False)
        except OSError as error:
            raise InvalidInputError(
                f"{path} is in a folder that cannot be written ({error.strerror}); choose another."
            ) from error
        yield draft, target


@contextmanager
def _removed_at_exit(path: Path) -> Iterator[None]:
    """Remove `path` when the block ends, or a signal ends the process without unwinding it."""

    def remove() -> None:
        with suppress(OSError):
            path.unlink()

    def remove_and_end(number: int, _: object) -> None:
        remove()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    main = threading.current_thread() is threading.main_thread()
    endings = (getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name))
    taken = [number for number in endings if main and signal.getsignal(number) == signal.SIG_DFL]
    try:
        for number in taken:
            signal.signal(number, remove_and_end)
        yield
    finally:
        remove()
        for number in taken:
            signal.signal(number, signal.SIG_DFL)
