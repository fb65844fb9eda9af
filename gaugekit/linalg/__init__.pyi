from .nullspace import null_space as null_space
from .result import NullSpace as NullSpace
