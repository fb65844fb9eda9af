"""Other tools' files and objects. These need the extra ``io``."""

from gaugekit._utils.checks import require_extra

require_extra("pandas", "io")
require_extra("pyarrow", "io")

from gaugekit.io.alignments import Alignment, read_aligned, read_alignment, read_distribution
from gaugekit.io.arrays import from_attributions, from_potts, to_attributions, to_potts
from gaugekit.io.measurements import Measurements, Names, read_measurements
from gaugekit.io.models import read_model
from gaugekit.io.peers import (
    LabelledParameters,
    from_gaugefixer,
    from_mavenn,
    to_gaugefixer,
    to_mavenn,
)
from gaugekit.io.queries import read_sequences
from gaugekit.io.writing import write_table

__all__ = [
    "Alignment",
    "LabelledParameters",
    "Measurements",
    "Names",
    "from_attributions",
    "from_gaugefixer",
    "from_mavenn",
    "from_potts",
    "read_aligned",
    "read_alignment",
    "read_distribution",
    "read_measurements",
    "read_model",
    "read_sequences",
    "to_attributions",
    "to_gaugefixer",
    "to_mavenn",
    "to_potts",
    "write_table",
]
