"""Loads what one target shows, and renders it to files, or reuses those of last time, which is a hook's usual case."""

import gc
import hashlib
import json
import os
import re
import zlib
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from msgspec import Struct, structs

from opdocgen.base import OpdocgenError, cache, hosts_only, limits, log, too_large, unknown
from opdocgen.base.documents import read_bytes
from opdocgen.base.files import InputTracker, expanded, real
from opdocgen.compatibility import ModelSummary
from opdocgen.config import (
    Options,
    load_for,
    load_history,
    selection_of,
    split_names,
    with_chosen_providers,
)
from opdocgen.formats import KERNELS_FORMAT, STATIC_FOLDER, Format, Overrides, built_in_digest, get_format, overrides_in
from opdocgen.history.published import other_wheels
from opdocgen.model.catalog import Catalog
from opdocgen.model.kernels import kernel_sets
from opdocgen.model.merging import merge, narrowed
from opdocgen.model.providers import CPU
from opdocgen.model.release import Kernel, Release, first_runtime
from opdocgen.notes import Notes, copied_image
from opdocgen.notes.reading import read_image, read_landings
from opdocgen.output import is_own_name
from opdocgen.pages import DEFAULT_TITLE, Content, Identity
from opdocgen.selection import resolve_provider
from opdocgen.sources import Loader, load_notes
from opdocgen.sources.models import ModelUsage
from opdocgen.sources.specs import INSTALLED, parse_spec
from opdocgen.walker import file_states

if TYPE_CHECKING:
    from opdocgen.formats.templating import Templates

_DEFAULT_FOLDER = "docs/operators"


_DESCRIPTORS = re.compile(r"/dev/fd|/proc/\d+/fd")


_MOST_LINKS = 40
_MANY_FILES = 1000
_FEW_OPERATORS = 200
"""Their pages are cached as they are, since compressing them would cost time and save little room."""


# An upgrade of one of these can change a page.
_LIBRARIES = ("jinja2", "latex2mathml", "markdown_it", "mdit_py_plugins", "yaml")


class Target(Struct, frozen=True):
    """One thing that `render` writes: one format of one selection, in one place."""

    options: Options
    format: Format
    output: Path | None
    """None for standard output."""


class Rendering(Struct, frozen=True):
    """The files of one target, and what they were made from."""

    target: Target
    files: dict[str, bytes]
    catalog: Catalog
    inputs: InputTracker

    @property
    def text(self) -> str:
        """That of a one-file format."""
        return self.files[self.target.format.file].decode()

    @property
    def paths(self) -> list[Path]:
        output = self.target.output
        return [] if output is None else [output] if self.target.format.file else [output / name for name in self.files]


def _descriptor(path: Path) -> str | None:
    """Gives the number of the open file that a path such as /dev/stdout stands for."""
    for _ in range(_MOST_LINKS):
        if _DESCRIPTORS.fullmatch(real(path.parent).as_posix()):
            return path.name
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None


def _output(given: str, chosen: Format) -> Path | None:
    given = expanded(given)
    # Replacing the file behind a descriptor would empty a log that the shell appends to.
    descriptor = "1" if given == "-" else _descriptor(Path(given))
    if descriptor == "1" and not chosen.file:
        raise OpdocgenError("this format writes a folder, not standard output; give --output a folder")
    if descriptor == "1":
        return None
    if descriptor:
        raise OpdocgenError(f"{given} is an open stream; name a file, or redirect standard output")
    if chosen.file and given.endswith(("/", os.sep)):
        return Path(given, chosen.file)
    return Path(given)


def make_target(options: Options, folder: Path) -> Target:
    """Checks the options that choose a format and an output. A format's default output is taken from `folder`."""
    chosen = get_format(options.format or "markdown")
    output = None if chosen.file else folder / _DEFAULT_FOLDER
    if options.output is not None:
        output = _output(options.output, chosen)
    if options.inject and not (output and chosen.file.endswith(".md")):
        raise OpdocgenError("--inject needs --output and a one-file Markdown format, such as summary")
    return Target(options, chosen, output)


def _summary(model: ModelUsage, options: Options, loader: Loader) -> ModelSummary:
    """Gives the model's operators, and the verdict of `compat` with the user's own sources."""
    if not options.has_built_in_history:
        return ModelSummary(model.name, model.nodes, None)
    from opdocgen.compatibility.checking import Question, check_model  # slow to import, and few renderings need it

    # Pages of a pinned release or a snapshot must not depend on what is installed.
    is_installed = INSTALLED in map(parse_spec, options.all_sources)
    question = Question((), CPU, options.python, options.source or (), is_installed, loader)
    result = check_model(model.path, question)
    return ModelSummary(model.name, model.nodes, replace(result, path=model.name))


def _with_wheels_of(providers: tuple[str, ...], catalog: Catalog) -> Catalog:
    """Takes the named providers that no source lists from the built-in history, with their own operators."""
    wheels = other_wheels(catalog)
    named = {resolve_provider(name, [*catalog.releases, *wheels]) for name in providers}
    added = [wheel for wheel in wheels if not named.isdisjoint(wheel.providers)]
    return merge([*catalog.releases, *added]) if added else catalog


def _base_url(given: str) -> str:
    address = given.strip()
    try:
        parts = urlsplit(address)
        is_address = (
            parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and "@" not in parts.netloc
        )
    except ValueError:
        is_address = False
    if not is_address or re.search(r'[\s\x00-\x1f"<>\\?#]', address):
        raise OpdocgenError(
            f"--base-url {hosts_only(given)!r} is no public address of a folder; write it as in https://example.org/ops/"
        )
    return address.removesuffix("index.html").rstrip("/") + "/"


def _identity(options: Options, domains: Collection[str], inputs: InputTracker) -> Identity:
    """Reads the logo, and the landing texts of the home page and of these domains."""
    if options.redirects and options.redirects.strip().lower() != "onnx":
        raise unknown("kind of redirects", options.redirects, ["onnx"], "the one kind is onnx")
    return Identity(
        title=" ".join((options.title or "").split()) or DEFAULT_TITLE,
        logo=read_image(Path(expanded(options.logo)), options.logo, inputs) if options.logo else None,
        base_url=_base_url(options.base_url) if options.base_url else "",
        keeps_onnx_addresses=bool(options.redirects),
        landings=read_landings(options.notes, domains, inputs) if options.notes else (),
    )


def _load(target: Target, loader: Loader, inputs: InputTracker) -> Content:
    options, chosen, selection = target.options, target.format, selection_of(target.options)
    selection = structs.replace(selection, history=selection.history and chosen.shows_built_in_data)
    whole = load_for(options, selection, loader)
    if chosen.name == KERNELS_FORMAT and options.providers and options.has_built_in_history:
        whole = _with_wheels_of(split_names(options.providers), whole)
    catalog = selection.apply(whole)
    if chosen.covers and not selection.domains:
        catalog = narrowed(catalog, list(filter(chosen.covers, catalog.operators)) or catalog.operators)
    catalog, earlier = with_chosen_providers(catalog, options), load_history(options, loader)
    inputs.include(loader.inputs_of([*options.all_sources, *(options.history or ())], options.python))
    inputs.note([selection.model.path] if selection.model else [])
    summary = _summary(selection.model, options, loader) if selection.model and chosen.is_site else None
    notes = Notes(load_notes(options.notes, whole, inputs))
    options = options if chosen.name == "html" else structs.replace(options, logo=None)
    identity = _identity(options, catalog.domains, inputs) if chosen.is_site else Identity()
    return Content(catalog, earlier, notes, summary, identity, target.output.parent if target.output else Path())


def _load_and_prepare(
    target: Target, loader: Loader, inputs: InputTracker, overrides: Overrides | None
) -> tuple[Content, "Templates"]:
    """The walker is another process, so the wait for it is free time for what a rendering will need."""
    arrivals: SimpleQueue[Release | None] = SimpleQueue()
    loader.on_read = arrivals.put
    with ThreadPoolExecutor(max_workers=1) as pool:
        loading = pool.submit(_load, target, loader, inputs)
        loading.add_done_callback(lambda _: arrivals.put(None))
        templates, options = target.format.templates(overrides), target.options
        if target.format.is_site and not (options.ops or options.model):
            from opdocgen.pages.site import work_ahead

            for _ in work_ahead(split_names(options.domains), iter(arrivals.get, None)):
                if loading.done():
                    break
        return loading.result(), templates


class _Cached(Struct, frozen=True):
    """The last files of a target, with a digest of their content."""

    content: str
    template_states: dict[bytes, str]
    """The states of the user's templates, by their paths in the folder. Only rendering tells which they are."""
    files: dict[str, bytes]
    """Each is compressed, so that a large site does not fill the memory while it is rendered and stored."""


def _digest(content: Content, overrides: Overrides | None) -> str:
    libraries = file_states(str(spec.origin) for spec in map(find_spec, _LIBRARIES) if spec)
    catalogs = content.catalog, *(content.earlier or ())
    releases = [[replace(release, notes=()) for release in each.releases] for each in catalogs]  # as `others` has them
    # Images are found by paths that hold from the working folder.
    others = ascii((content.notes, content.notes.written and Path.cwd(), content.model, content.identity))
    tools = built_in_digest(), list(libraries.values()), overrides is None
    return cache.digest(releases, content.earlier is None, others, *tools)


def _images(content: Content) -> dict[str, bytes]:
    written = content.notes.written
    notes = [written[operator.key] for operator in content.catalog.operators if operator.key in written]
    return {
        image.copy_path: copied_image(image.path, read_bytes(Path(image.path), limits.IMAGE_BYTES))
        for image in (*(image for note in notes for image in note.images), *content.identity.images)
    }


def _static_files(options: Options, generated: Collection[str], inputs: InputTracker) -> dict[str, bytes]:
    """Reads the files that the user's folder of templates has for the top of the `html` site."""
    folder = Path(expanded(options.templates or ""), STATIC_FOLDER)
    if not (options.templates and folder.is_dir()):
        return {}
    taken = {name.lower() for name in generated}
    files, size = {}, 0
    for path in inputs.files_in(folder, lambda _: True, with_hidden=True):
        name = path.relative_to(folder).as_posix()
        if not is_own_name(name):
            raise OpdocgenError(f"{path} has a name that not every system takes, as one with : or ? in it; rename it")
        if name.lower() in taken:
            raise OpdocgenError(f"{path} has the name of another file of the site; rename it")
        taken.add(name.lower())
        files[name] = inputs.read(path, limits.IMAGE_BYTES, "publish it in another way")
        size += len(files[name])
        if size > limits.FOLDER_BYTES:
            raise too_large(folder, limits.FOLDER_BYTES)
    return files


def _encoded(content: str | bytes) -> bytes:
    return content.encode() if isinstance(content, str) else content


def _render(target: Target, loader: Loader) -> Rendering:
    chosen, inputs, overrides = target.format, InputTracker(), overrides_in(target.options.templates)
    slot = ("rendering", chosen.name, target.output and real(target.output))
    cached = cache.read(slot, _Cached)
    if cached:
        content, templates = _load(target, loader, inputs), None
    else:
        content, templates = _load_and_prepare(target, loader, inputs, overrides)
    digest = _digest(content, overrides)
    if cached is None or cached.content != digest or (overrides and not overrides.unchanged(cached.template_states)):
        log.info("Rendering %d operators", len(content.catalog.operators))
        rendered = chosen.render(content, templates or chosen.templates(overrides))
        level = int(len(content.catalog.operators) > _FEW_OPERATORS)
        files = {name: zlib.compress(_encoded(text), level) for name, text in rendered}
        cached = _Cached(digest, overrides.states if overrides else {}, files)
        cache.write(slot, cached)
        cache.prune()
        if len(files) > _MANY_FILES:
            gc.collect()  # the site refers to itself, and its memory is needed for the files
    files = {name: zlib.decompress(cached.files.pop(name)) for name in list(cached.files)}
    if overrides:
        inputs.include(overrides.all)
        inputs.include(overrides.used)
    files |= {} if chosen.file else _images(content)
    if chosen.name == "html":
        files |= _static_files(target.options, files, inputs)
    return Rendering(target, files, content.catalog, inputs)


def _plugin(source: str, python: str | None, loader: Loader) -> dict[str, str]:
    [release] = loader.releases_of(source, python)
    with Path(parse_spec(source).name).open("rb") as library:
        digest = hashlib.file_digest(library, "sha256")
    return {"version": release.builds[0].version, "sha256": digest.hexdigest()}


def _metadata(rendering: Rendering, loader: Loader) -> str:
    """Gives the file that gen_opkernel_doc.py writes with `--metadata_path`: what its document was made from."""
    options, runtime = rendering.target.options, first_runtime(rendering.catalog.releases)
    kernels: dict[str, list[Kernel]] = {}
    for each in kernel_sets(rendering.catalog.releases):
        kernels.setdefault(each.provider, []).extend(k for k in each.build.kernels if k.provider == each.provider)
    metadata = {
        "onnxruntime_version": runtime.version if runtime else None,
        "session_options": "default",
        "plugins": [_plugin(source, options.python, loader) for source in options.plugin_sources],
        "providers": {
            name: {"operators": len({kernel.key for kernel in listed}), "registrations": len(listed)}
            for name, listed in kernels.items()
        },
        "document_sha256": hashlib.sha256(rendering.text.encode()).hexdigest(),
    }
    return json.dumps(metadata, indent=2) + "\n"


def render_target(target: Target, loader: Loader) -> list[Rendering]:
    """Gives the rendering and, if its options ask for one, that of its metadata."""
    rendering = _render(target, loader)
    if target.options.metadata_path is None:
        return [rendering]
    if target.format.name != KERNELS_FORMAT:
        raise OpdocgenError(f"--metadata_path belongs to --format {KERNELS_FORMAT}; drop it, or choose that format")
    path = Path(expanded(target.options.metadata_path))
    if target.output and real(path) == real(target.output):
        raise OpdocgenError(f"{path} would hold both the document and its metadata; give --metadata_path another file")
    chosen = structs.replace(target.format, wrote=lambda text: '"document_sha256"' in text)
    own_target = Target(structs.replace(target.options, inject=None), chosen, path)
    files = {chosen.file: _metadata(rendering, loader).encode()}
    return [rendering, structs.replace(rendering, target=own_target, files=files)]
