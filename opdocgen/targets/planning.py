"""Plans the writing of renderings, and refuses whatever would lose a user's work."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from opdocgen.base import OpdocgenError, documents
from opdocgen.base.files import InputTracker, real
from opdocgen.formats import KERNELS_FORMAT
from opdocgen.model.catalog import Catalog
from opdocgen.model.providers import short_provider
from opdocgen.output import MANIFEST, Plan, plan_file, plan_folder, plan_injection
from opdocgen.pages import NOTICE
from opdocgen.sources import Loader
from opdocgen.sources.own import is_model
from opdocgen.targets import Rendering


def refuse_overlap(by_target: Sequence[Sequence[Rendering]]) -> None:
    """Refuses two targets that would write the same file. A target with metadata has two renderings."""
    writers: dict[str, int] = {}
    numbered = [(number, each) for number, renderings in enumerate(by_target, start=1) for each in renderings]
    for number, rendering in numbered:
        output = rendering.target.output
        manifest = [output / MANIFEST] if output and not rendering.target.format.file else []
        for path in map(real, [*manifest, *rendering.paths]) if len(by_target) > 1 else ():
            # Names that differ only in case are one file on some systems.
            if (other := writers.setdefault(str(path).lower(), number)) != number:
                raise OpdocgenError(f"targets {other} and {number} would both write {path}; change one output")


def _saves_snapshot(rendering: Rendering, path: Path) -> bool:
    return path.suffix.lower() == ".json" and rendering.target.format.name in ("json", "sphinx")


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
    if not _saves_snapshot(rendering, path) or is_model(documents.read(path)):
        raise OpdocgenError(f"{path} is both an input and the output; choose another --output")
    [before] = loader.load_each([str(path)])
    after = _facts(rendering.catalog)
    for fact, operator in _facts(before).items():
        if fact not in after:
            raise OpdocgenError(
                f"{path} is both an input and the output, and would lose what it says about {operator}; "
                "choose another --output"
            )


def _guard_inputs(rendering: Rendering, of_the_run: InputTracker, loader: Loader) -> bool:
    """Refuses an output that is an input, or would be one next time. Tells whether a snapshot is saved over itself."""
    outputs = rendering.paths
    renewed = rendering.inputs.read_among(outputs)
    for path in renewed:
        _check_input(path, rendering, loader)
    for path in of_the_run.read_among(outputs):
        if not _saves_snapshot(rendering, path):  # one target may save the snapshot that another reads
            raise OpdocgenError(f"{path} is both an input and the output; choose another --output")
    for path in rendering.inputs.awaited_among(outputs):
        raise OpdocgenError(f"{path} would be read as an input by the next run; choose an --output outside that folder")
    return bool(renewed)


def _refuse_lost_providers(plan: Plan, rendering: Rendering) -> None:
    """Keeps a machine that lacks a provider from wiping the kernels that another machine wrote."""
    catalog, is_kernel_table = rendering.catalog, rendering.target.format.name == KERNELS_FORMAT
    unlisted = {provider for release in catalog.releases for provider in release.unlisted_providers}
    for edit in plan.edits:
        old, new = ((content or b"").decode(errors="replace") for content in (edit.old, edit.new))
        listed = re.findall(r"(?m)^## Operators implemented by (\w+)", old) if is_kernel_table else []
        for provider in sorted({*unlisted, *listed} - set(catalog.providers)):
            mention = re.compile(re.escape(f"**{short_provider(provider)}**,") + "|" + re.escape(provider))
            if mention.search(old) and not mention.search(new):
                raise OpdocgenError(
                    f"{edit.path} has the kernels of {provider}, which this run lacks; add a snapshot that has them "
                    "with --source or, to drop them, pass --providers or --force"
                )


def _plan_whole_file(rendering: Rendering, *, force: bool, check: bool) -> Plan:
    """A text that a user's templates made unlike its format ends in our notice, so that the next run knows it."""
    output, chosen = rendering.target.output, rendering.target.format
    assert output and chosen.wrote
    wrote, text, notice = chosen.wrote, rendering.text, f"<!-- {NOTICE} -->"

    def is_ours(old: str) -> bool:
        return check or wrote(old) or old == text or old.rstrip().endswith(notice)

    return plan_file(output, text if wrote(text) else f"{text}\n{notice}\n", None if force else is_ours)


def inputs_of(renderings: Sequence[Rendering], config_file: Path | None) -> InputTracker:
    inputs = InputTracker()
    inputs.note([config_file] if config_file else [])
    for rendering in renderings:
        inputs.include(rendering.inputs)
    return inputs


def plan(rendering: Rendering, of_the_run: InputTracker, loader: Loader, *, check: bool) -> Plan:
    """Plans one rendering. With `check` nothing will be written, so a file that is not ours is merely stale."""
    target, options = rendering.target, rendering.target.options
    assert target.output
    renewed = _guard_inputs(rendering, of_the_run, loader)
    if not target.format.file:
        planned = plan_folder(target.output, rendering.files, bool(options.force), NOTICE, of_the_run)
    elif options.inject:
        planned = plan_injection(target.output, rendering.text)
    else:
        planned = _plan_whole_file(rendering, force=bool(options.force or renewed), check=check)
    if not (options.force or options.providers):
        _refuse_lost_providers(planned, rendering)
    return planned
