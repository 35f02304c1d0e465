"""From options to a site's identity, and the user's static files."""

import re
from collections.abc import Collection
from pathlib import Path
from urllib.parse import urlsplit

from opdocgen.base import OpdocgenError, hosts_only, limits, too_large, unknown
from opdocgen.base.files import InputTracker, expanded
from opdocgen.config import Options
from opdocgen.formats.overrides import STATIC_FOLDER
from opdocgen.notes.reading import read_image, read_landings
from opdocgen.output import is_own_name
from opdocgen.pages import DEFAULT_TITLE, Identity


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


def identity_of(options: Options, domains: Collection[str], inputs: InputTracker) -> Identity:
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


def static_files(options: Options, generated: Collection[str], inputs: InputTracker) -> dict[str, bytes]:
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
