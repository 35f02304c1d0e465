"""The benchmark behind `make bench`. docs/performance.md has the method and the figures."""

import sys
import tempfile
from contextlib import chdir

from tests.bench import commands, hard_text, large_inputs, sites

PARTS = {
    "speed": commands.speed,
    "memory": commands.memory,
    "growth": commands.growth,
    "models": commands.models,
    "prose": hard_text.measure,
    "limits": large_inputs.measure,
    "sphinx": sites.measure,
}

for name in sys.argv[1:]:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        PARTS[name]()
