"""The file that gen_opkernel_doc.py writes with `--metadata_path`: what its document was made from."""

import hashlib
import json
from dataclasses import replace
from pathlib import Path

import msgspec

from opdocgen.base import OpdocgenError
from opdocgen.base.files import expanded, real
from opdocgen.model.kernels import kernel_sets
from opdocgen.model.release import Kernel, first_runtime
from opdocgen.project.renderings import Rendering
from opdocgen.project.targets import Target
from opdocgen.sources import Loader
from opdocgen.sources.specs import parse_spec

_FORMAT = "onnxruntime-kernels"


def _plugin(source: str, python: str | None, loader: Loader) -> dict[str, str]:
    [release] = loader.releases_of(source, python)
    with Path(parse_spec(source).name).open("rb") as library:
        digest = hashlib.file_digest(library, "sha256")
    return {"version": release.builds[0].version, "sha256": digest.hexdigest()}


def _text(rendering: Rendering, loader: Loader) -> str:
    options, runtime = rendering.target.options, first_runtime(rendering.catalog.releases)
    kernels: dict[str, list[Kernel]] = {}
    for each in kernel_sets(rendering.catalog.releases):
        kernels.setdefault(each.provider, []).extend(k for k in each.build.kernels if k.provider == each.provider)
    [document] = rendering.texts.values()
    metadata = {
        "onnxruntime_version": runtime.version if runtime else None,
        "session_options": "default",
        "plugins": [_plugin(source, options.python, loader) for source in options.plugin_sources],
        "providers": {
            name: {"operators": len({kernel.key for kernel in listed}), "registrations": len(listed)}
            for name, listed in kernels.items()
        },
        "document_sha256": hashlib.sha256(document.encode()).hexdigest(),
    }
    return json.dumps(metadata, indent=2) + "\n"


def with_metadata(rendering: Rendering, loader: Loader) -> list[Rendering]:
    """Gives the rendering and, if its options ask for one, that of its metadata."""
    target = rendering.target
    if target.options.metadata_path is None:
        return [rendering]
    if target.format.name != _FORMAT:
        raise OpdocgenError(f"--metadata_path belongs to --format {_FORMAT}; drop it, or choose that format")
    path = Path(expanded(target.options.metadata_path))
    if target.output and real(path) == real(target.output):
        raise OpdocgenError(f"{path} would hold both the document and its metadata; give --metadata_path another file")
    chosen = msgspec.structs.replace(target.format, wrote=lambda text: '"document_sha256"' in text)
    own_target = Target(replace(target.options, inject=None), chosen, path)
    texts = {chosen.file: _text(rendering, loader)}
    return [rendering, msgspec.structs.replace(rendering, target=own_target, texts=texts)]
