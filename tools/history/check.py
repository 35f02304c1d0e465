"""Names the published releases that the built-in history lacks, and exits 1 if there is one."""

import re
import subprocess
import sys

from packaging.version import Version

from opdocgen.catalog.providers import BY_PACKAGE
from opdocgen.sources.history import published


def on_the_index(package: str) -> list[str]:
    """Gives the final releases that have a wheel for this Python and platform."""
    command = [sys.executable, "-m", "pip", "index", "versions", "--only-binary", ":all:", package]
    done = subprocess.run(command, capture_output=True, text=True)
    if not (match := re.search(r"Available versions: (.*)", done.stdout)):
        print(f"cannot list the releases of {package}; check the network and pip's index settings", file=sys.stderr)
        sys.exit(2)
    return match[1].split(", ")


def main() -> int:
    missing: set[str] = set()
    for package in BY_PACKAGE:
        known = published.versions(package)
        lacking = [each for each in on_the_index(package) if Version(each) > Version(known[0]) and each not in known]
        print(f"{package}: the history lacks {', '.join(sorted(lacking, key=Version)) or 'nothing'}")
        missing.update(lacking)
    if missing:
        print(f'To add them: make history RELEASES="{" ".join(sorted(missing, key=Version))}"')
    return int(bool(missing))


if __name__ == "__main__":
    sys.exit(main())
