"""Other tools' files and objects. These need the extra ``io``."""

from gaugekit._checks import require_extra

require_extra("pandas", "io")

from gaugekit.io.alignments import read_alignment, read_distribution
from gaugekit.io.arrays import from_attributions, from_potts, to_attributions, to_potts
from gaugekit.io.measurements import Measurements, read_measurements, read_sequences
from gaugekit.io.models import read_model
from gaugekit.io.peers import from_gaugefixer, from_mavenn, to_gaugefixer, to_mavenn
from gaugekit.io.writing import write_table

__all__ = [
    "Measurements",
    "from_attributions",
    "from_gaugefixer",
    "from_mavenn",
    "from_potts",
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
