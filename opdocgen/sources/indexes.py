"""Runs uv, with the indexes and the connection that pip's settings name."""

import configparser
import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import platformdirs

from opdocgen.base import OpdocgenError
from opdocgen.base.files import expanded

# The options of pip that say how to connect, and that hold whichever index is used.
_CONNECTION_VARIABLES = {
    "cert": ("SSL_CERT_FILE",),
    "client-cert": ("SSL_CLIENT_CERT",),
    "proxy": ("HTTP_PROXY", "HTTPS_PROXY"),
    "trusted-host": ("UV_INSECURE_HOST",),
}
_INDEX_OPTIONS = {"index-url", "extra-index-url", "find-links", "no-index"}


def run_uv(arguments: list[str], requirements: str, variables: Mapping[str, str]) -> subprocess.CompletedProcess[bytes]:
    """Runs a command of `uv pip`. Its messages are not wrapped, so that no address in them is cut in two."""
    command = [sys.executable, "-P", "-m", "uv", "pip", *arguments, "--color", "never", "--quiet", "-"]
    environment = {**variables, "UV_NO_WRAP": "1"}
    return subprocess.run(command, input=requirements.encode(), env=environment, capture_output=True)


def _pip_files() -> list[Path]:
    """Gives pip's config files. A later one wins."""
    named = os.environ.get("PIP_CONFIG_FILE")
    if named == os.devnull:
        return []
    name = "pip.ini" if sys.platform == "win32" else "pip.conf"
    system = platformdirs.site_config_dir("pip", appauthor=False, multipath=True).split(os.pathsep)
    folders = [*map(Path, system), Path("/etc")]
    if named and Path(named).exists():  # it takes the place of the user's own files
        return [*(folder / name for folder in folders), Path(sys.prefix, name), Path(named)]
    folders += Path.home() / ".pip", Path.home() / ".config/pip"
    folders += platformdirs.user_config_path("pip", appauthor=False, roaming=True), Path(sys.prefix)
    return [folder / name for folder in folders]


def _pip_options() -> dict[str, str]:
    parser = configparser.RawConfigParser()
    for path in _pip_files():
        try:
            parser.read(path, encoding="utf-8-sig")
        except (configparser.Error, UnicodeError):
            # The parser's own message quotes the line, which may hold a password.
            raise OpdocgenError(
                f"pip's settings in {path} cannot be read; save it as UTF-8, with each key once and below [global]"
            ) from None
    given: list[tuple[str, str]] = []
    for section in ("global", "install"):
        if parser.has_section(section):
            given += parser.items(section)
    given += [(name.removeprefix("PIP_"), value) for name, value in os.environ.items() if name.startswith("PIP_")]
    return {key.lower().replace("_", "-"): value.strip() for key, value in given if value.strip()}


def _existing(locations: str) -> list[str]:
    """pip passes over a missing folder, where uv would stop."""
    found = []
    for location in locations.split():
        if location.startswith("file:"):
            location = url2pathname(urlsplit(location).path)
        if "://" in location:
            found.append(location)
        elif (path := Path(expanded(location))).exists():
            found.append(path.absolute().as_uri())
    return found


def _indexes_of_uv(interpreter: Path, flags: list[str], variables: Mapping[str, str]) -> bytes | None:
    """Has uv compile nothing, and write down the indexes that it would use."""
    with tempfile.TemporaryDirectory(prefix="opdocgen-") as folder:
        listed = Path(folder, "indexes.txt")
        options = ["--python", str(interpreter), "--emit-index-url", "--no-header", "--output-file", str(listed)]
        run_uv(["compile", *options, *flags], "", variables)
        lines = listed.read_bytes().splitlines() if listed.exists() else None
    return None if lines is None else b" ".join(line for line in lines if b"index-url " in line)


def _has_own_index(interpreter: Path) -> bool:
    plain = {name: value for name, value in os.environ.items() if not name.startswith("UV_")} | {"UV_NO_CACHE": "1"}
    return _indexes_of_uv(interpreter, [], os.environ) != _indexes_of_uv(interpreter, ["--no-config"], plain)


def pip_settings_for_uv(interpreter: Path) -> tuple[list[str], dict[str, str]]:
    """Gives uv's flags and variables. Addresses go into variables, since any user can read a command line."""
    options, flags, variables = _pip_options(), list[str](), {}
    if "://" not in options.get("proxy", "://"):
        options["proxy"] = f"http://{options['proxy']}"
    for option in _CONNECTION_VARIABLES.keys() & options.keys():
        for name in _CONNECTION_VARIABLES[option]:
            if not (os.environ.get(name) or os.environ.get(name.lower())):
                variables[name] = expanded(" ".join(options[option].split()) if "host" in option else options[option])
    if _INDEX_OPTIONS.isdisjoint(options) or _has_own_index(interpreter):
        return flags, variables
    if "index-url" in options:
        variables["UV_DEFAULT_INDEX"] = expanded(options["index-url"])
    if further := _existing(options.get("extra-index-url", "")):
        variables["UV_EXTRA_INDEX_URL"] = " ".join(further)
        variables["UV_INDEX_STRATEGY"] = os.environ.get("UV_INDEX_STRATEGY", "unsafe-best-match")  # as pip does
    if links := _existing(options.get("find-links", "")):
        variables["UV_FIND_LINKS"] = ",".join(filter(None, [os.environ.get("UV_FIND_LINKS"), *links]))
    if options.get("no-index", "").lower() in ("1", "true", "yes", "on"):
        flags.append("--no-index")
    return flags, variables
