"""Writes the JSON Schemas in the manual, from the records that each format is made of."""

import json
from pathlib import Path

import msgspec

from opdocgen.formats.json import SupportData
from opdocgen.formats.page_data import PageData
from opdocgen.sources import typed_schema
from opdocgen.sources.snapshots import Snapshot

DOCS = Path(__file__).parents[1] / "docs"
RECORDS = {"snapshot.schema.json": Snapshot, "support-data.schema.json": SupportData, "show.schema.json": PageData}


def json_schema(name: str) -> str:
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **msgspec.json.schema(RECORDS[name])}
    return json.dumps(schema, indent=2) + "\n"


if __name__ == "__main__":
    for each in RECORDS:
        (DOCS / each).write_bytes(json_schema(each).encode())
    (DOCS / "typed.schema.json").write_bytes(typed_schema.json_schema().encode())
