"""A user's own operators: in files, folders, code and libraries, on disk or in a commit."""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

from opdocgen.base import OpdocgenError, documents, limits, log, too_large, unknown
from opdocgen.base.files import InputTracker, PathKind, Tree, real
from opdocgen.history.published import first_versions
from opdocgen.model import PACKAGES, OperatorKey, Schema, datatypes, is_standard
from opdocgen.model.catalog import Catalog, Operator
from opdocgen.model.kernels import served_versions
from opdocgen.model.merging import sorted_schemas
from opdocgen.model.release import MAIN_VARIABLE, Build, Example, Kernel, Release, kernel_order
from opdocgen.model.variables import main_variable
from opdocgen.sources.child import walk
from opdocgen.sources.docstrings import with_docstrings
from opdocgen.sources.git import Commit
from opdocgen.sources.models import read_functions
from opdocgen.sources.packages import read_plugin_library
from opdocgen.sources.records import to_release
from opdocgen.sources.specs import DATA_SUFFIXES, library_name
from opdocgen.sources.typed import Fault, Reading, Reference, from_documents
from opdocgen.walker import Record


def is_model(document: object) -> bool:
    """Tells a model that onnx.save wrote as JSON from a snapshot or a typed file."""
    return isinstance(document, dict) and bool(document.keys() & {"ir_version", "irVersion"})


def read_data(path: Path, inputs: InputTracker) -> Reading:
    """Reads a snapshot, a typed file, or the local functions of a model in JSON."""
    content = inputs.read(path, documents.size_limit(path))
    found = documents.parse(content, path)
    if any(map(is_model, found)):
        return Reading((read_functions(path),))
    return from_documents(found, path.name, path, content)


def code_reading(records: Record, name: str, inputs: InputTracker) -> Reading:
    inputs.note(records["files"])
    with documents.located(name):
        return Reading((with_docstrings(to_release(records, name)),))


def read_script(path: Path, function: str, python: str | None, inputs: InputTracker) -> Reading:
    documents.read_start(path)
    return code_reading(walk(str(path), ["script", str(path), function], python), path.name, inputs)


def read_module(name: str, function: str, folders: list[str], python: str | None, inputs: InputTracker) -> Reading:
    return code_reading(walk(f"module:{name}", ["module", name, function, *folders], python), name, inputs)


def read_plugin(path: Path, provider: str, python: str | None) -> Reading:
    documents.read_start(path)
    return Reading((read_plugin_library(path, provider, python),))


def read_library(path: Path, python: str | None) -> Reading:
    """Runs a custom-op library's registration in the walker, and gives what it registers."""
    documents.read_start(path)
    advice = "check that onnxruntime can load it, or describe its operators in a typed file"
    records = walk(str(path), ["library", str(path), str(limits.MEMBERS)], python, if_failed=advice)
    if records.get("is_plugin"):
        return read_plugin(path, "", python)
    with documents.located(path.name):
        return Reading((to_release(records, library_name(path)),))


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
    runtimes = tuple(sorted({runtime for build in builds for runtime in build.runtimes}))
    return Release(
        name,
        schemas=sorted_schemas(schema for part in parts.values() for schema in part.schemas),
        builds=(Build(name, "", providers, kernels, runtimes),) if builds else (),
        notes=tuple(note for part in parts.values() for note in part.notes),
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
        reading = from_documents(documents.parse(content, place), name, place, content)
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


def _read_script(commit: Commit, path: Path, function: str, python: str | None) -> Reading:
    """Runs the file in a checkout of its commit, which takes the place of the work tree for all that it imports."""
    with tempfile.TemporaryDirectory(prefix="opdocgen-") as name:
        folder = real(name)
        commit.check_out(folder)
        copy = folder / commit.real(path).relative_to(commit.top)
        try:
            records = walk(str(copy), ["committed", str(copy), function, str(commit.top), str(folder)], python)
        except OpdocgenError as error:
            message = str(error).replace(str(copy), str(commit.label(path)))
            raise OpdocgenError(
                message.replace(f"{folder}{os.sep}", str(commit.label(Path())).removesuffix("."))
            ) from None
    return code_reading(records, path.name, InputTracker())


def read_committed(revision: str, path: Path, function: str, python: str | None) -> Reading:
    """Reads a source from git, and leaves the work tree alone."""
    commit = Commit(revision, path)
    path = commit.locate(path)
    if commit.kind(path) is PathKind.FOLDER:
        return read_folder(path, commit)
    if path.suffix.lower() == ".py":
        return _read_script(commit, path, function, python)
    return read_committed_file(commit, path)


def read_committed_file(commit: Commit, path: Path) -> Reading:
    place = commit.label(path)
    if not is_data_file(path):
        raise OpdocgenError(f"{place} is no .yaml, .json or .py file; commit a snapshot of it, and name that")
    content = commit.read(path, documents.size_limit(path))
    return from_documents(documents.parse(content, place), path.name, place, content)


def _no_such_operator(entry: Kernel | Example, catalog: Catalog) -> OpdocgenError:
    for operator in catalog.operators:
        if operator.name == entry.operator:
            return OpdocgenError(f"{entry.operator} is not in {entry.domain}; set its domain to {operator.domain}")
    names = (operator.name for operator in catalog.operators)
    package = "onnx" if is_standard(entry.domain) else "onnxruntime" if entry.key in first_versions() else "ops.yaml"
    return unknown("operator", entry.operator, names, f"add the source that defines it, such as --source {package}")


class _Kernels:
    """Checks the typed kernels of one operator."""

    def __init__(self, operator: Operator) -> None:
        self._operator = operator
        self._variables: set[str] = set()
        self._types: set[str] = set()
        for schema in operator.versions:
            self._variables.update(each.name for each in schema.type_constraints)
            self._variables.update(each.name for each in schema.parameters)
            self._types |= schema.types

    def check(self, kernel: Kernel) -> None:
        for variable, types in kernel.types.items():
            if variable not in self._variables and variable != MAIN_VARIABLE:
                raise unknown("type constraint", variable, self._variables)
            for type_ in types:
                if type_ not in self._types and not datatypes.is_known(type_):
                    raise unknown("type", type_, datatypes.ELEMENT_TYPES)
        if kernel.last is not None and kernel.last < kernel.first:
            raise OpdocgenError(f"`last` is {kernel.last}, which comes before `first`; correct one of them")

    def warn(self, reference: Reference, kernel: Kernel) -> None:
        """Warns of a kernel that serves no version, and of a variable with only types that no node can have."""
        served = served_versions(kernel, self._operator.versions)
        if not served:
            numbers = ", ".join(str(schema.version) for schema in self._operator.versions)
            log.warning(
                "%s: the kernel serves none of the versions %s; give it `opsets`, as in 6-21", reference.place, numbers
            )
        for variable, types in kernel.types.items():
            allowed: set[str] = set()
            for schema in served:
                name = main_variable(schema) if variable == MAIN_VARIABLE else variable
                allowed.update(schema.resolve(name) if schema.constraint(name) else ())
            if types and allowed and allowed.isdisjoint(types):
                log.warning(
                    "%s: %s allows none of the kernel's types for %s; choose from %s",
                    reference.place,
                    self._operator.name,
                    f"its {variable}" if variable == MAIN_VARIABLE else variable,
                    ", ".join(datatypes.compact(allowed)),
                )


def reference_faults(references: Sequence[Reference], catalog: Catalog, *, is_complete: bool) -> list[str]:
    """Words the fault of each entry that fits no operator.

    Unless the catalog `is_complete`, an entry may be about an operator of a source that was not read with it.
    """
    operators = {operator.key: operator for operator in catalog.operators}
    names = {operator.name for operator in catalog.operators}
    checkers = {key: _Kernels(operators[key]) for key in operators.keys() & {each.entry.key for each in references}}
    faults = []
    for reference in references:
        entry = reference.entry
        try:
            if entry.key not in operators and (is_complete or entry.operator in names):
                raise _no_such_operator(entry, catalog)
            if entry.key in operators and isinstance(entry, Kernel):
                checkers[entry.key].check(entry)
                checkers[entry.key].warn(reference, entry)
        except OpdocgenError as error:
            faults.append(f"{reference.place}: {error}")
    return faults


def _is_bare(schema: Schema) -> bool:
    return not (schema.inputs or schema.outputs)


def warn_of_bare_entries(releases: Sequence[Release]) -> None:
    """Warns of an entry with no signature for another source's operator, which was most likely meant as a note."""
    for position, release in enumerate(releases):
        if release.package in PACKAGES:
            continue
        for schema in filter(_is_bare, release.schemas):
            for other_position, other in enumerate(releases):
                twin = other.versions_by_operator.get(schema.key, {}).get(schema.version)
                if twin is None or _is_bare(twin):
                    continue
                effect = "hides" if position < other_position else "is hidden by"
                log.warning(
                    "%s-%d in %s has no inputs or outputs, and %s the schema of %s; to add text to an operator, "
                    "write it in DIR/%s/%s.md and pass --notes DIR",
                    *(schema.short_name, schema.version, release.package, effect, other.package, *schema.key),
                )
                break
