"""Names the published releases that the built-in history lacks, and exits 1 if there is one."""

import sys

from packaging.version import Version

from opdocgen import OpdocgenError
from opdocgen.history import published
from opdocgen.model.providers import PROVIDERS
from tools.history.readers import published_versions


def main() -> int:
    missing: set[str] = set()
    for provider in PROVIDERS.values():
        lacking = [each for each in published_versions(provider) if each not in published.versions(provider.package)]
        print(f"{provider.package}: the history lacks {', '.join(lacking) or 'nothing'}")
        missing.update(lacking)
    if missing:
        print(f'To add them: make history RELEASES="{" ".join(sorted(missing, key=Version))}"')
    return int(bool(missing))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except OpdocgenError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
