"""Plans the writing of renderings, and refuses whatever would lose a user's work."""

import re
import stat
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from opdocgen.base import documents
from opdocgen.base.errors import OpdocgenError
from opdocgen.base.paths import expanded, real, same_file
from opdocgen.catalog.coverage import short_provider
from opdocgen.catalog.merged import Catalog
from opdocgen.output.file import plan_file, plan_injection
from opdocgen.output.folder import plan_folder
from opdocgen.output.manifest import MANIFEST
from opdocgen.output.plan import Plan
from opdocgen.project.renderings import Rendering
from opdocgen.rendering.pages import legend
from opdocgen.sources import Loader
from opdocgen.sources.files import is_model
from opdocgen.sources.notes import files_of
from opdocgen.sources.specs import parse_spec


def refuse_overlap(renderings: Sequence[Rendering]) -> None:
    """Refuses two targets that would write the same file."""
    writers: dict[str, int] = {}
    for number, rendering in enumerate(renderings, start=1):
        if rendering.target.output is None:
            continue
        output = real(rendering.target.output)
        paths = [output] if rendering.target.format.file else [output / name for name in (MANIFEST, *rendering.texts)]
        for path in paths:
            # Names that differ only in case are one file on some systems.
            if (other := writers.setdefault(str(path).lower(), number)) != number:
                raise OpdocgenError(f"targets {other} and {number} would both write {path}; change one output")


def _facts(catalog: Catalog) -> dict[bytes, str]:
    """Gives every schema, kernel and example in a form that can be compared, with the name of its operator."""
    facts = {}
    for release in catalog.releases:
        for schema in release.schemas:
            facts[msgspec.msgpack.encode(replace(schema, until=None))] = schema.short_name
        for build in release.builds:
            facts.update({msgspec.msgpack.encode(kernel): kernel.operator for kernel in build.kernels})
    for operator in catalog.operators:
        facts.update({msgspec.msgpack.encode(example): operator.short_name for example in operator.examples})
    return facts


def _check_input(path: Path, rendering: Rendering, loader: Loader) -> None:
    """Refuses to overwrite an input, unless it is a snapshot whose new content keeps all of the old."""
    writes_snapshot = any(name.endswith(".json") for name in rendering.texts)
    if not (writes_snapshot and path.suffix.lower() == ".json") or is_model(documents.read(path)):
        raise OpdocgenError(f"{path} is both an input and the output; choose another --output")
    [before] = loader.load_each([str(path)])
    after = _facts(rendering.catalog)
    for fact, operator in _facts(before).items():
        if fact not in after:
            raise OpdocgenError(
                f"{path} is both an input and the output, and would lose what it says about {operator}; "
                "choose another --output"
            )


def _replaced_inputs(rendering: Rendering, loader: Loader, config_file: Path | None) -> list[Path]:
    target, options = rendering.target, rendering.target.options
    assert target.output
    own_sources = [each for each in (*(options.source or ()), *(options.history or ())) if parse_spec(each).is_own]
    inputs = loader.input_files(own_sources, options.python)
    inputs += [Path(expanded(each)) for each in (options.model, config_file) if each]
    inputs += map(Path, files_of(rendering.notes.values()))
    if target.format.file:
        return [path for path in inputs if same_file(path, target.output)]
    outputs = {real(target.output) / name for name in rendering.texts}
    return [path for path in inputs if real(path) in outputs]


def _refuse_lost_providers(plan: Plan, catalog: Catalog) -> None:
    """Keeps a machine that cannot list a provider's kernels from wiping those that another machine wrote."""
    unlisted = {provider for release in catalog.releases for provider in release.unlisted_providers}
    for provider in sorted(unlisted - set(catalog.providers)):
        mention = re.compile(
            re.escape(f"**{short_provider(provider)}**,").encode() + b"|" + re.escape(provider).encode()
        )
        for edit in plan.edits:
            if mention.search(edit.old or b"") and not mention.search(edit.new or b""):
                raise OpdocgenError(
                    f"{edit.path} has the kernels of {provider}, which could not be listed here; add a snapshot that "
                    "has them with --source, or pass --force to drop them"
                )


def _may_replace(rendering: Rendering, old_text: str) -> bool:
    target = rendering.target
    assert target.output and target.format.wrote
    if target.format.wrote(target.output, old_text):
        return True
    # What a user's templates write cannot be recognised. Then only a read-only file is known not to be ours.
    return rendering.is_overridden and bool(target.output.stat().st_mode & stat.S_IWUSR)


def plan(rendering: Rendering, loader: Loader, config_file: Path | None, *, check: bool) -> Plan:
    """Plans one rendering. With `check` nothing will be written, so a file that is not ours is merely stale."""
    target, options = rendering.target, rendering.target.options
    assert target.output
    renewed = _replaced_inputs(rendering, loader, config_file)
    for path in renewed:
        _check_input(path, rendering, loader)
    if not target.format.file:
        planned = plan_folder(target.output, rendering.files(), bool(options.force), legend.NOTICE)
    elif options.inject:
        planned = plan_injection(target.output, rendering.texts[target.format.file])
    elif options.force or renewed:
        planned = plan_file(target.output, rendering.texts[target.format.file], None)
    else:
        text = rendering.texts[target.format.file]
        planned = plan_file(target.output, text, lambda old: check or _may_replace(rendering, old))
    if not (options.force or options.providers):
        _refuse_lost_providers(planned, rendering.catalog)
    return planned
