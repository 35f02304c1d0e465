"""Reads the built-in categories and aliases. They are in one file, since a search needs those of every operator."""

import tomllib
from functools import cache
from pathlib import Path

from opdocgen.catalog.notes import FrontMatter

_FILE = Path(__file__).parents[2] / "data" / "topics.toml"


@cache
def built_in_topics() -> dict[str, FrontMatter]:
    """Gives the category and the aliases by the bare name of each operator."""
    topics = {}
    for category, operators in tomllib.loads(_FILE.read_text(encoding="utf-8")).items():
        for name, aliases in operators.items():
            topics[name] = FrontMatter(category, aliases=tuple(aliases))
    return topics
