"""Serves the `html` site from memory, and renders it again whenever one of its inputs changes."""

import json
import mimetypes
import os
import socketserver
import sys
import uuid
from collections.abc import Callable, Iterator
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from urllib.parse import unquote, urlsplit

import watchfiles
from msgspec.structs import replace

from opdocgen.base import OpdocgenError
from opdocgen.base.files import expanded, is_hidden, real
from opdocgen.config import Options, find_config
from opdocgen.sources import Loader
from opdocgen.sources.specs import DATA_SUFFIXES, parse_spec
from opdocgen.targets import make_target, render_target

HOST = "127.0.0.1"
_STATE = "/.opdocgen-state"
_TYPED_SUFFIXES = {*DATA_SUFFIXES, ".toml", ".py", ".md", ".jinja"}
_TYPES = mimetypes.MimeTypes()  # without the registry of Windows, which may call a style sheet plain text
_SCRIPT = """<script>
(async (shown) => {
  const box = document.createElement("pre");
  box.id = "opdocgen-error";
  box.role = "alert";
  box.style = `position: fixed; inset: auto 0 0; z-index: 99; max-height: 50vh; margin: 0; padding: 1rem;
    overflow: auto; white-space: pre-wrap; background: #8b0000; color: #fff`;
  for (;;) {
    const state = await fetch("%s").then((response) => response.json()).catch(() => null);
    if (state && state.version !== shown) return location.reload();
    if (state && state.error !== box.textContent) {
      box.textContent = state.error;
      state.error ? document.body.append(box) : box.remove();
    }
    await new Promise((resolve) => setTimeout(resolve, state ? 100 : 1000));
  }
})("%s");
</script>"""
_NO_PAGE = b'<!doctype html><html lang="en"><title>No page</title><body><p>No page is here. <a href="/">Home</a></p>'


class Preview:
    """The last site that could be rendered, and what is wrong with its inputs now."""

    def __init__(self, given: Options, config_file: str | None) -> None:
        self._given = given
        self._config_file = config_file
        self._loader: Loader | None = None
        self._files = {real(expanded(config_file))} if config_file else set()
        self._trees: set[Path] = set()
        """The folders in which a new file may be an input too."""
        self.site: tuple[str, dict[str, bytes]] = ("", {})
        """A version that changes with the files, and the files."""
        self.errors: tuple[str, ...] = ()

    def _render(self) -> dict[str, bytes]:
        config = find_config(self._config_file)
        own = next((each for each in config.targets if (each.format or "").strip().lower() == "html"), config.top)
        beneath = replace(config, top=own).beneath(self._given)
        options = replace(self._given.over(beneath), format="html", output=None, inject=None, metadata_path=None)
        # These are watched even if the first rendering fails, and so tells of no input.
        named = [
            config.path,
            options.notes,
            options.templates,
            *(parse_spec(each).name for each in options.all_sources),
        ]
        for path in (real(expanded(each)) for each in named if each):
            (self._trees if path.is_dir() else self._files).add(path)
        self._loader = self._loader or Loader(config.folder)
        [rendering] = render_target(make_target(options, config.folder), self._loader)
        self._files.update(real(path) for path in rendering.inputs.states if "site-packages" not in path.parts)
        return rendering.files

    def renew(self) -> None:
        try:
            files, self.errors = self._render(), ()
        except (OpdocgenError, OSError) as error:
            self.errors = tuple(map(str, error.args)) if isinstance(error, OpdocgenError) else (str(error),)
        else:
            if files != self.site[1]:
                self.site = uuid.uuid4().hex, files

    def _folders(self) -> set[Path]:
        """Lists them one by one, since the project's own may hold a whole environment."""
        folders = {real("."), *(path.parent for path in self._files)}
        for tree in self._trees:
            for parent, subfolders, _ in os.walk(tree):
                subfolders[:] = [name for name in subfolders if not name.startswith(".")]
                folders.add(Path(parent))
        return set(filter(Path.is_dir, folders))

    def _is_input(self, path: Path) -> bool:
        if any(path.is_relative_to(tree) and not is_hidden(path.relative_to(tree)) for tree in self._trees):
            return True
        # A rendering that failed may have read, or missed, a file that is not known yet.
        return path in self._files or path.suffix.lower() in (_TYPED_SUFFIXES if self.errors else {".toml"})

    def changes(self) -> Iterator[None]:
        """Yields whenever the site should be renewed, and also once a watch has begun, so that no edit is missed."""
        while True:
            folders, is_new = self._folders(), True
            watch = watchfiles.watch(
                *folders, watch_filter=None, step=30, rust_timeout=200, yield_on_timeout=True, recursive=False
            )
            for events in watch:
                changed = set(filter(self._is_input, (real(path) for _, path in events)))
                if self._loader and changed:
                    self._loader.forget(changed)
                if changed or is_new:
                    is_new = False
                    yield
                    if self._folders() != folders:
                        break


def _handler(preview: Preview) -> Callable[..., BaseHTTPRequestHandler]:
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            # Another site could point a name of its own at this address, and then read the pages.
            if self.headers.get("Host", HOST).partition(":")[0].lower() not in (HOST, "localhost"):
                self.send_error(HTTPStatus.FORBIDDEN, f"Open it as {HOST} or localhost")
                return
            (version, files), path = preview.site, unquote(urlsplit(self.path).path)
            name = path.removeprefix("/") + "index.html" * path.endswith("/")
            content, type_ = files.get(name, _NO_PAGE), _TYPES.guess_type(name)[0] if name in files else "text/html"
            if path == _STATE:
                content = json.dumps({"version": version, "error": "\n".join(preview.errors)}).encode()
            elif type_ == "text/html":
                content += (_SCRIPT % (_STATE, version)).encode()
            self.send_response(HTTPStatus.OK if name in files or path == _STATE else HTTPStatus.NOT_FOUND)
            self.send_header("Content-Type", f"{type_ or 'application/octet-stream'}; charset=utf-8")
            self.send_header("Content-Length", str(len(content)))
            self.send_header("Cache-Control", "no-store")
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, format: str, *args: object) -> None:
            """The terminal is for mistakes in the inputs."""

    return Handler


class Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 64
    allow_reuse_address = sys.platform != "win32"  # there it would share a port that is in use

    def __init__(self, preview: Preview, port: int) -> None:
        try:
            super().__init__((HOST, port), _handler(preview))
        except OSError as error:
            raise OpdocgenError(f"cannot serve on port {port}: {error.strerror}; choose another with --port") from None

    def handle_error(self, request: object, client_address: object) -> None:
        """A browser drops its connections as it pleases."""
