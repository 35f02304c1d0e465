"""A folder of typed files, which together are one source."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from opdocgen.base import documents, limits
from opdocgen.base.errors import OpdocgenError, too_large
from opdocgen.base.paths import files_in, real
from opdocgen.catalog.merging import sorted_schemas
from opdocgen.catalog.release import Build, Release, kernel_order
from opdocgen.catalog.schema import OperatorKey
from opdocgen.sources.specs import DATA_SUFFIXES
from opdocgen.sources.typed import Reading, Reference, from_documents

File = tuple[Path, bytes]
"""The path that messages name, and the content."""


def is_data_file(relative: Path) -> bool:
    return relative.suffix.lower() in DATA_SUFFIXES and not any(part.startswith(".") for part in relative.parts)


def _as_one_release(name: str, parts: dict[Path, Release]) -> Release:
    homes: dict[tuple[OperatorKey, int], Path] = {}
    for path, part in parts.items():
        for schema in part.schemas:
            if (home := homes.setdefault((schema.key, schema.version), path)) != path:
                raise OpdocgenError(
                    f"version {schema.version} of {schema.short_name!r} stands in both {home} and {path}; "
                    "renumber or remove one"
                )
    builds = [build for part in parts.values() for build in part.builds]
    providers = tuple(sorted({provider for build in builds for provider in build.providers}))
    kernels = tuple(sorted({kernel for build in builds for kernel in build.kernels}, key=kernel_order))
    return Release(
        name,
        schemas=sorted_schemas(schema for part in parts.values() for schema in part.schemas),
        builds=(Build(name, "", providers, kernels),) if builds else (),
        examples=tuple(example for part in parts.values() for example in part.examples),
    )


def read_files(folder: Path, files: Iterable[File]) -> Reading:
    """Reads the files of a folder as one release. One that names a package, as a snapshot does, stays its own."""
    name = real(folder).name
    parts: dict[Path, Release] = {}
    named: list[Release] = []
    references: list[Reference] = []
    size = 0
    for path, content in files:
        size += len(content)
        if size > limits.FOLDER_BYTES:
            raise too_large(folder, limits.FOLDER_BYTES)
        reading = from_documents(documents.parse(content, path), name, str(path))
        references += reading.references
        for release in reading.releases:
            if release.label == name:
                parts[path] = release
            else:
                named.append(release)
    if not (parts or named):
        raise OpdocgenError(f"{folder} holds no .yaml or .json file; name another folder, or for notes, use --notes")
    own = [_as_one_release(name, parts)] if parts else []
    return Reading((*own, *named), tuple(references))


def _contents(paths: Iterable[Path]) -> Iterator[File]:
    for path in paths:
        yield path, documents.read_bytes(path, documents.size_limit(path))


def read_folder(folder: Path) -> Reading:
    paths = [path for path in files_in(folder) if is_data_file(path.relative_to(folder))]
    return replace(read_files(folder, _contents(paths)), files=tuple(map(str, paths)))
