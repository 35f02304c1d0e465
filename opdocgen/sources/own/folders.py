"""A folder of typed files, which together are one source."""

from pathlib import Path

from opdocgen.base import OpdocgenError, documents, limits, too_large
from opdocgen.base.files import Tree
from opdocgen.model.merging import sorted_schemas
from opdocgen.model.release import Build, Release, kernel_order
from opdocgen.model.schema import OperatorKey
from opdocgen.sources.snapshots.typed import Fault, Reading, Reference, from_documents
from opdocgen.sources.specs import DATA_SUFFIXES


def is_data_file(path: Path) -> bool:
    return path.suffix.lower() in DATA_SUFFIXES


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


def read_folder(folder: Path, tree: Tree) -> Reading:
    """Reads the files of a folder as one release. One that names a package, as a snapshot does, stays its own."""
    # What a clone is called differs from one machine to the next.
    name = "this project" if folder.name in ("", "..") or (folder / ".git").exists() else folder.name
    parts: dict[Path, Release] = {}
    named: list[Release] = []
    references: list[Reference] = []
    faults: list[Fault] = []
    # A file that a link leads to as well counts once.
    distinct = {tree.real(path): path for path in reversed(tree.files_in(folder, is_data_file))}
    size = 0
    for path in sorted(distinct.values()):
        content, place = tree.read(path, documents.size_limit(path)), tree.label(path)
        size += len(content)
        if size > limits.FOLDER_BYTES:
            raise too_large(folder, limits.FOLDER_BYTES)
        reading = from_documents(documents.parse(content, place), name, str(place))
        references += reading.references
        faults += reading.faults
        for release in reading.releases:
            if release.label == name:
                parts[place] = release
            else:
                named.append(release)
    if not (parts or named):
        raise OpdocgenError(f"{folder} holds no .yaml or .json file; name another folder, or for notes, use --notes")
    own = [_as_one_release(name, parts)] if parts else []
    return Reading((*own, *named), tuple(references), tuple(faults))
