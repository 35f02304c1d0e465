"""Renders a target, or reuses its last rendering while all its inputs are the same, which is a hook's usual case."""

import os
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path

from msgspec import Struct

from opdocgen.base import cache, limits, log
from opdocgen.base.documents import read_bytes
from opdocgen.base.files import InputTracker, real
from opdocgen.formats.inventory import INVENTORY, packed
from opdocgen.formats.overrides import Overrides, built_in_digest, overrides_in
from opdocgen.model.catalog import Catalog
from opdocgen.model.schema import OperatorKey
from opdocgen.notes import Note, copied_image
from opdocgen.pages import Identity
from opdocgen.project.identity import static_files
from opdocgen.project.targets import Material, Target
from opdocgen.sources import Loader
from opdocgen.walker import file_states

# An upgrade of one of these can change a page.
_LIBRARIES = ("jinja2", "latex2mathml", "markdown_it", "mdit_py_plugins", "yaml")


class Rendering(Struct, frozen=True):
    """The texts of one target, and what they were made from."""

    target: Target
    catalog: Catalog
    texts: dict[str, str]
    """The text of each file, by its relative path."""
    notes: dict[OperatorKey, Note]
    inputs: InputTracker
    """All of the user's files that it was made from."""
    identity: Identity
    static: dict[str, bytes]
    """The user's own files for the top of the site."""

    def files(self) -> dict[str, bytes]:
        """Gives the content of each file of a folder: the texts, and copies of the images that they show."""
        files = {name: packed(text) if name == INVENTORY else text.encode() for name, text in self.texts.items()}
        notes = [self.notes[operator.key] for operator in self.catalog.operators if operator.key in self.notes]
        for image in (*(image for note in notes for image in note.images), *self.identity.images):
            files[image.copy_path] = copied_image(image.path, read_bytes(Path(image.path), limits.IMAGE_BYTES))
        return files | self.static


class _Stored(Struct, frozen=True):
    """The last rendering of a target, with a digest of its inputs."""

    content: str
    template_states: dict[bytes, str]
    """The account of the user's templates, by their paths in the folder. Only rendering tells which they are."""
    texts: dict[str, str]


def _template_states(overrides: Overrides | None) -> dict[bytes, str]:
    if overrides is None:
        return {}
    return {bytes(path.relative_to(overrides.folder)): state for path, state in overrides.used.states.items()}


def _has_same_templates(stored: _Stored, overrides: Overrides | None) -> bool:
    if overrides is None:
        return True
    states = {overrides.folder / os.fsdecode(name): state for name, state in stored.template_states.items()}
    return overrides.all.unchanged(states)


def _content(material: Material, overrides: Overrides | None) -> str:
    libraries = file_states(str(spec.origin) for spec in map(find_spec, _LIBRARIES) if spec)
    earlier = None if material.history is None else [each.releases for each in material.history]
    # Images are found by paths that hold from the working folder.
    notes = ascii((list(material.notes.values()), material.notes and Path.cwd()))
    schemas = material.catalog.releases
    tools = built_in_digest(), list(libraries.values()), overrides is None
    return cache.digest(schemas, earlier, notes, ascii((material.model, material.identity)), *tools)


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

    catalog, content = material.catalog, _content(material, overrides)
    if stored is None or stored.content != content or not _has_same_templates(stored, overrides):
        log.info("Rendering %d operators", len(catalog.operators))
        templates = templates or target.format.templates(overrides)
        folder = target.output.parent if target.output else Path()
        texts = target.format.run(
            catalog, material.history, templates, material.notes, folder, material.model, material.identity
        )
        stored = _Stored(content, _template_states(overrides), texts)
        cache.write(slot, stored)
        cache.prune()
    if overrides:
        material.inputs.include(overrides.all)
        material.inputs.include(overrides.used)
    static = static_files(target.options, stored.texts, material.inputs) if target.format.markup == "html" else {}
    return Rendering(target, catalog, stored.texts, material.notes, material.inputs, material.identity, static)
