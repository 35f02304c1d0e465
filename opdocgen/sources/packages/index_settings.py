"""The user's package index settings, gathered into a config file for uv.

uv runs in an empty folder, so that a project's overrides and constraints cannot change the release that is read. There
it would see neither the project's index nor a relative path, and it never reads pip's settings.
"""

import configparser
import os
import re
import sys
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

import platformdirs
import tomli_w

from opdocgen.base import documents
from opdocgen.base.errors import OpdocgenError
from opdocgen.base.paths import expanded

Settings = dict[str, Any]

_LOCATION_KEYS = ("index-url", "extra-index-url", "find-links")
_UV_KEYS = (
    *_LOCATION_KEYS,
    "index",
    "no-index",
    "index-strategy",
    "keyring-provider",
    "allow-insecure-host",
    "native-tls",
    "system-certs",
    "http-proxy",
    "https-proxy",
    "no-proxy",
    "offline",
)
# uv's variables that hold locations, and what separates these.
_UV_VARIABLES = {
    "UV_FIND_LINKS": ",",
    "UV_INDEX": " ",
    "UV_EXTRA_INDEX_URL": " ",
    "UV_DEFAULT_INDEX": "\0",
    "UV_INDEX_URL": "\0",
    "UV_CONSTRAINT": " ",
    "UV_CONFIG_FILE": "\0",
    "UV_CACHE_DIR": "\0",
    "SSL_CERT_FILE": "\0",
    "SSL_CERT_DIR": os.pathsep,
    "SSL_CLIENT_CERT": "\0",
    "NETRC": "\0",
}
_NAMED_INDEX_VARIABLES = ("UV_INDEX", "UV_DEFAULT_INDEX")
_NAMED_INDEX = re.compile(r"([\w.-]+=)?(.*)", re.DOTALL)
# These would put another release in the place of the one that was named.
_REPLACING_VARIABLES = ("UV_OVERRIDE", "UV_EXCLUDE")
# The options of pip that uv takes only from the environment.
_PIP_AS_VARIABLES = {
    "cert": ("SSL_CERT_FILE",),
    "client-cert": ("SSL_CLIENT_CERT",),
    "proxy": ("HTTP_PROXY", "HTTPS_PROXY"),
}


def _anchored(location: str, folder: Path) -> str:
    """Turns a relative path into an absolute one. An address stays as it is."""
    return location if "://" in location else str(folder.absolute() / expanded(location))


def _anchored_value(value: Any, folder: Path) -> Any:
    if isinstance(value, list):
        return [_anchored_value(item, folder) for item in value]
    if isinstance(value, dict) and "url" in value:
        return {**value, "url": _anchored_value(value["url"], folder)}
    return _anchored(value, folder) if isinstance(value, str) else value


def _index_keys(table: Settings, folder: Path) -> Settings:
    settings = {key: table[key] for key in _UV_KEYS if key in table}
    for key in settings.keys() & {*_LOCATION_KEYS, "index"}:
        settings[key] = _anchored_value(settings[key], folder)
    if isinstance(table.get("pip"), dict):
        settings["pip"] = _index_keys(table["pip"], folder)
    return settings


def _project_settings() -> Settings:
    """Reads the nearest uv.toml or [tool.uv], as uv would."""
    for folder in (Path.cwd(), *Path.cwd().parents):
        if (folder / "uv.toml").is_file():
            return _index_keys(documents.read(folder / "uv.toml"), folder)
        if (folder / "pyproject.toml").is_file():
            tools = documents.read(folder / "pyproject.toml").get("tool")
            table = tools.get("uv") if isinstance(tools, dict) else None
            if isinstance(table, dict):
                return _index_keys(table, folder)
    return {}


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
    try:
        parser.read(_pip_files(), encoding="utf-8-sig")
    except (configparser.Error, UnicodeError) as error:
        raise OpdocgenError(f"pip's settings cannot be read: {error}; correct the file") from None
    given: list[tuple[str, str]] = []
    for section in ("global", "install"):
        if parser.has_section(section):
            given += parser.items(section)
    given += [(name.removeprefix("PIP_"), value) for name, value in os.environ.items() if name.startswith("PIP_")]
    return {key.lower().replace("_", "-"): value.strip() for key, value in given if value.strip()}


def _is_there(location: str) -> bool:
    """Tells a location that exists. pip passes over a missing folder, where uv would stop."""
    address = urlsplit(location)
    if address.scheme == "file":
        return Path(url2pathname(address.path)).exists()
    return "://" in location or Path(location).exists()


def _pip_settings(options: dict[str, str]) -> Settings:
    """Gives pip's settings under uv's names."""
    settings: Settings = {}
    if "index-url" in options:
        settings["index-url"] = _anchored(options["index-url"], Path())
    for key in ("extra-index-url", "find-links"):
        locations = [_anchored(each, Path()) for each in options.get(key, "").split()]
        if locations := list(filter(_is_there, locations)):
            settings[key] = locations
    if "extra-index-url" in settings:
        settings["index-strategy"] = "unsafe-best-match"  # pip looks at all indexes, and uv only at the first
    if options.get("no-index", "").lower() in ("1", "true", "yes", "on"):
        settings["no-index"] = True
    if "trusted-host" in options:
        settings["allow-insecure-host"] = options["trusted-host"].split()
    return settings


def _anchored_variable(name: str, value: str) -> str:
    separator, locations = _UV_VARIABLES[name], []
    for location in filter(None, value.split(separator)):
        match = _NAMED_INDEX.fullmatch(location) if name in _NAMED_INDEX_VARIABLES else None
        locations.append((match[1] or "") + _anchored(match[2], Path()) if match else _anchored(location, Path()))
    return separator.join(locations)


def _environment(pip_options: dict[str, str]) -> dict[str, str]:
    environment = {name: value for name, value in os.environ.items() if name not in _REPLACING_VARIABLES}
    for option in _PIP_AS_VARIABLES.keys() & pip_options.keys():
        value = pip_options[option]
        if option == "proxy" and "://" not in value:
            value = f"http://{value}"
        for name in _PIP_AS_VARIABLES[option]:
            if not (environment.get(name) or environment.get(name.lower())):
                environment[name] = value
    for name in _UV_VARIABLES.keys() & environment.keys():
        environment[name] = _anchored_variable(name, environment[name])
    return environment


def prepare_uv(folder: Path) -> dict[str, str]:
    """Writes the settings into the folder that uv will run in, and gives the environment to run it with."""
    project = {} if os.environ.get("UV_NO_CONFIG") else _project_settings()
    pip_options = _pip_options()
    pip = _pip_settings(pip_options)
    if any(key in project for key in ("index", "index-url", "extra-index-url")):
        pip = {}  # a project that names its indexes wants no others
    (folder / "uv.toml").write_text(tomli_w.dumps(pip | project), encoding="utf-8")

    environment = _environment(pip_options)
    if environment.get("UV_NO_CONFIG") and not environment.get("UV_CONFIG_FILE"):
        environment["UV_CONFIG_FILE"] = str(folder / "uv.toml")  # which holds pip's settings alone
    return environment
