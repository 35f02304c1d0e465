from pathlib import Path

import pytest

from tests.helpers.support import run


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    run("render", "--format", "html", "--redirects", "onnx", "-o", folder, cwd=folder)
    return folder


@pytest.fixture
def visit(browser, site):
    """Opens a page. No test may cause a script error or an outside request."""
    faults, pages = [], []

    def visit(path, folder=site, width=1280, **options):
        pages.append(page := browser.new_page(viewport={"width": width, "height": 900}, **options))
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("request", lambda request: request.url.startswith(("file:", "data:")) or faults.append(request.url))
        page.goto(f"{Path(folder).absolute().as_uri()}/{path}")
        return page

    yield visit
    for page in pages:
        page.close()
    assert faults == []
