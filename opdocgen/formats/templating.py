"""Jinja, with the user's overrides, the filters of one markup, and errors that name a template's line."""

import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from types import ModuleType

import jinja2
from jinja2.loaders import split_template_path

from opdocgen import pages
from opdocgen.base import OpdocgenError
from opdocgen.formats import Overrides, built_in_folder
from opdocgen.model import literal, reference
from opdocgen.pages import indexes, matrix, phrases
from opdocgen.pages.changelog import changelog_of, new_versions
from opdocgen.pages.operator import VersionPage, definitions
from opdocgen.text import Block, html, markdown, rst, tidied
from opdocgen.text.parser import prose, summary

Writer = Callable[[Sequence[Block], int], str]


class _OverrideLoader(jinja2.BaseLoader):
    """Loads the user's templates through the tracker of inputs."""

    def __init__(self, overrides: Overrides) -> None:
        self._overrides = overrides

    def get_source(self, environment: jinja2.Environment, template: str) -> tuple[str, str, None]:
        path = self._overrides.folder.joinpath(*split_template_path(template))
        content = self._overrides.used.read_if_there(path)
        if content is None:
            raise jinja2.TemplateNotFound(template)
        return content.decode("utf-8-sig"), str(path), None


def _environment(markup: ModuleType, write: Writer, loader: jinja2.BaseLoader) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=loader,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
        optimized=False,
    )
    environment.globals.update(
        legend=pages,
        indexes=indexes,
        matrix=matrix,
        VersionPage=VersionPage,
        changelog_of=changelog_of,
        new_versions=new_versions,
        definitions=definitions,
        heading=html.heading,
        alias=html.alias,
    )
    environment.filters.update(
        text=markup.text,
        code=markup.code,
        code_block=markup.code_block,
        inline=markup.inline,
        blocks=markup.write,
        part=lambda blocks, marks="##": f"\n{write(blocks, len(marks))}\n" if blocks else "",
        link=markup.link,
        prose=lambda text, schema: markup.write(prose(text, schema)),
        summary=lambda schema: markup.inline(summary(schema)),
        cell=markdown.cell,
        role_text=rst.role_text,
        field_name=rst.field_name,
        breakable=html.breakable,
        literal=literal,
        signature=phrases.signature,
        opsets=phrases.opsets_in_effect,
        type_list=phrases.type_list,
        reference=reference,
    )
    return environment


class Templates:
    """The built-in templates under a user's overrides, all writing one markup."""

    def __init__(self, markup: ModuleType, overrides: Overrides | None = None, write: Writer | None = None) -> None:
        """`markup` is one of the writers in `text`. `write` takes its place for the parts of a page."""
        built_in = jinja2.FileSystemLoader(built_in_folder())
        loaders: list[jinja2.BaseLoader] = [jinja2.PrefixLoader({"default": built_in}), built_in]
        self._folders = [str(built_in_folder())]
        if overrides:
            loaders.insert(0, _OverrideLoader(overrides))
            self._folders.insert(0, str(overrides.folder))
        self._environment = _environment(markup, write or markup.write, jinja2.ChoiceLoader(loaders))

    def compile_ahead(self, name: str) -> None:
        """Compiles a template before it is needed. A fault in it is told when it is rendered."""
        with suppress(jinja2.TemplateError, UnicodeError):
            self._environment.get_template(name)

    def render(self, name: str, /, **variables: object) -> str:
        """Renders a template. A fault in it becomes a message that names its line."""
        try:
            text = self._environment.get_template(name).render(variables)
        except OpdocgenError:
            raise  # a page found a fault in its input
        except Exception as error:  # a template can raise anything that Python can
            raise OpdocgenError(self._describe(error, name)) from None
        return tidied(text)

    def _describe(self, error: Exception, name: str) -> str:
        """Words an error, with the last line that it passed through in a user's template, or else in one of ours."""
        if isinstance(error, jinja2.TemplateSyntaxError):
            return f"{error.filename}:{error.lineno}: {error.message}; correct the template"
        frames = traceback.extract_tb(error.__traceback__)
        places = [
            f"{frame.filename}:{frame.lineno}"
            for folder in reversed(self._folders)
            for frame in frames
            if Path(frame.filename).is_relative_to(folder) and not frame.filename.endswith(".py")
        ]
        if isinstance(error, RecursionError):
            cause = 'the template calls itself; to extend the built-in one, put "default/" before its name'
        elif isinstance(error, jinja2.TemplateNotFound):
            cause = f"there is no template {error.name!r}; check the name"
        elif isinstance(error, UnicodeDecodeError):
            cause = "a template is not UTF-8 text; save it as UTF-8"
        else:
            cause = f"{error}; correct the template"
        return f"{places[-1] if places else name}: {cause}"
