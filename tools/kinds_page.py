"""Prints the manual's page of the kinds of change: `python tools/kinds_page.py > docs/kinds.md`."""

from opdocgen.changes import KINDS
from opdocgen.changes.report import LEVEL_TITLES

INTRODUCTION = """\
# Kinds of change

<!-- Written by tools/kinds_page.py from opdocgen/data/kinds.tsv. Edit those instead. -->

Every change that [`diff`](changes.md) reports has one of these kinds, which its JSON gives as `kind`. The names are
stable, and each kind has one [level](changes.md#levels).
"""


def main() -> None:
    print(INTRODUCTION, end="")
    for level, title in LEVEL_TITLES.items():
        print(f"\n## {title}\n\n| Kind | Meaning |\n| --- | --- |")
        for name, kind in KINDS.items():
            if kind.level is level:
                print(f"| `{name}` | {kind.meaning} |")


if __name__ == "__main__":
    main()
