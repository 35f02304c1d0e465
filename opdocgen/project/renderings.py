"""Renders a target, or reuses its last rendering while all its inputs are the same, which is a hook's usual case."""

from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path

from msgspec import Struct

from opdocgen.base import cache, limits
from opdocgen.base.documents import read_bytes
from opdocgen.base.errors import log
from opdocgen.base.paths import real
from opdocgen.catalog.merged import Catalog
from opdocgen.catalog.notes import Note
from opdocgen.catalog.schema import OperatorKey
from opdocgen.project.targets import Material, Target
from opdocgen.rendering.overrides import Overrides, built_in_digest, overrides_in
from opdocgen.sources import Loader
from opdocgen.sources.walker import file_states

# An upgrade of one of these can change a page.
_LIBRARIES = ("jinja2", "latex2mathml", "markdown_it", "yaml")


class Rendering(Struct, frozen=True):
    """The texts of one target, and what they were made from."""

    target: Target
    catalog: Catalog
    texts: dict[str, str]
    """The text of each file, by its relative path."""
    is_overridden: bool
    """Whether any of the user's templates had a part in it."""
    notes: dict[OperatorKey, Note]

    def files(self) -> dict[str, bytes]:
        """Gives the content of each file of a folder: the texts, and copies of the images that they show."""
        files = {name: text.encode() for name, text in self.texts.items()}
        for operator in self.catalog.operators:
            for image in self.notes[operator.key].images if operator.key in self.notes else ():
                files[image.copy_path] = read_bytes(Path(image.path), limits.IMAGE_BYTES)
        return files


class _Stored(Struct, frozen=True):
    """The last rendering of a target, with a digest of its inputs."""

    inputs: str
    override_states: dict[str, str]
    texts: dict[str, str]


def _inputs(material: Material, overrides: Overrides | None) -> str:
    libraries = file_states(str(spec.origin) for spec in map(find_spec, _LIBRARIES) if spec)
    earlier = None if material.history is None else [each.releases for each in material.history]
    # Images are found by paths that hold from the working folder.
    notes = ascii((list(material.notes.values()), material.notes and Path.cwd()))
    schemas = material.catalog.releases
    return cache.digest(schemas, earlier, notes, built_in_digest(), list(libraries.values()), overrides is None)


def render_target(target: Target, loader: Loader) -> Rendering:
    """Reads the target's sources, and renders it unless nothing has changed since the last time."""
    slot = ("rendering", target.format.name, target.output and real(target.output))
    overrides = overrides_in(target.options.templates)
    stored, templates = cache.read(slot, _Stored), None
    with ThreadPoolExecutor(max_workers=1) as pool:
        gathering = pool.submit(target.gather, loader)
        if stored is None and target.format.prepare:
            # The walker is another process, so the wait for it is free time: a tenth of a cold run.
            templates = target.format.templates(overrides)
            target.format.prepare(templates)
        material = gathering.result()

    catalog, inputs = material.catalog, _inputs(material, overrides)
    if stored and overrides and overrides.states(stored.override_states) != stored.override_states:
        stored = None
    if stored is None or stored.inputs != inputs:
        log.info("Rendering %d operators", len(catalog.operators))
        templates = templates or target.format.templates(overrides)
        folder = target.output.parent if target.output else Path()
        texts = target.format.run(catalog, material.history, templates, material.notes, folder)
        stored = _Stored(inputs, templates.override_states, texts)
        cache.write(slot, stored)
        cache.prune()
    return Rendering(target, catalog, stored.texts, any(stored.override_states.values()), material.notes)
