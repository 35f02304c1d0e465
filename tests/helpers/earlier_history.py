"""A copy of opdocgen whose history ends before some release, as the real one does on the day of a new release."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests.helpers.support import ROOT

CUT = """
import sys
from packaging.version import Version
from tools.history.writing import files, stored, write
assert files.FOLDER.is_relative_to(sys.argv[2])
before = Version(sys.argv[1])
history = {}
for name, wheels in stored().items():
    history[name] = {v: each for v, each in wheels.items() if Version(each.release.version) < before}
write(history)
"""


def without_releases_from(version, folder):
    """Gives the environment variables under which the copy runs."""
    folder = Path(folder).resolve()
    shutil.copytree(ROOT / "opdocgen", folder / "opdocgen")
    shutil.copytree(ROOT / "templates", folder / "opdocgen/templates", dirs_exist_ok=True)
    variables = {"PYTHONPATH": os.pathsep.join(map(str, (folder, ROOT)))}
    subprocess.run([sys.executable, "-P", "-c", CUT, version, folder], env=os.environ | variables, check=True)
    return variables
