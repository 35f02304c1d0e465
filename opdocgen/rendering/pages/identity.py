"""What makes a site a project's own."""

from urllib.parse import quote

from msgspec import Struct

from opdocgen.notes import Note, NoteImage

DEFAULT_TITLE = "ONNX operators"


class Identity(Struct, frozen=True):
    title: str = DEFAULT_TITLE
    logo: NoteImage | None = None
    base_url: str = ""
    """Where the site is published. It ends with a slash, or is empty."""
    keeps_onnx_addresses: bool = False
    landings: tuple[Note, ...] = ()
    """The texts at the top of the indexes. That of the home page has no domain."""

    @property
    def images(self) -> list[NoteImage]:
        return [*filter(None, [self.logo]), *(image for note in self.landings for image in note.images)]

    def address(self, path: str) -> str:
        """Gives the one public address of a page, which for an index is that of its folder."""
        is_index = path.rpartition("/")[2] == "index.html"
        return self.base_url + quote(path.removesuffix("index.html") if is_index else path)
