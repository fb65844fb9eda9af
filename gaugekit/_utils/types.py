"""Type aliases."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from typing_extensions import TypeVar

from gaugekit._utils.deferred import later

if TYPE_CHECKING:
    from scipy.sparse import csc_array, csr_array, sparray, spmatrix
    from scipy.sparse.linalg import LinearOperator

    Rows: TypeAlias = csr_array[np.float64]
    Columns: TypeAlias = csc_array[np.float64]
    Operator: TypeAlias = LinearOperator[np.float64]
    MatrixLike: TypeAlias = ArrayLike | sparray[Any, Any] | spmatrix[Any]
else:
    Rows = later("sparse.csr_array")
    Columns = later("sparse.csc_array")
    Operator = later("sparse_linalg.LinearOperator")
    MatrixLike = ArrayLike | later("sparse.sparray") | later("sparse.spmatrix")

FloatArray: TypeAlias = NDArray[np.floating]
IntArray: TypeAlias = NDArray[np.int64]
Indices: TypeAlias = NDArray[np.integer]
Letters: TypeAlias = NDArray[np.uint8]  # ASCII
BoolArray: TypeAlias = NDArray[np.bool_]
Map: TypeAlias = Callable[[FloatArray], FloatArray]
Report: TypeAlias = Callable[[str], None] | None  # of progress

Position: TypeAlias = int | str
Orbit: TypeAlias = tuple[Position, ...]
Alphabet: TypeAlias = str | Iterable[str]
Sequences: TypeAlias = Iterable[str] | Iterable[Sequence[str]] | NDArray[np.integer]

# A mapping's keys are invariant, so each kind of position needs its own member.
T = TypeVar("T")
ByPosition: TypeAlias = Mapping[int, T] | Mapping[str, T] | Mapping[Position, T]
Pattern: TypeAlias = ByPosition[str]

# What one quantity of a model is: a float, or an array with an entry per column of a batch.
Value = TypeVar("Value", bound=float | FloatArray, default=float)
