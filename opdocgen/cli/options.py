"""The options that commands share, and what the shell offers for their values."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

import click
from click.shell_completion import CompletionItem
from msgspec import Struct

from opdocgen.base import OpdocgenError, all_of
from opdocgen.base.files import InputTracker
from opdocgen.config import Config, Options, find_config, load_for, load_history, selection_of
from opdocgen.history import published
from opdocgen.model import PACKAGES, OperatorKey, SupportLevel
from opdocgen.model.catalog import Catalog
from opdocgen.model.datatypes import ELEMENT_TYPES
from opdocgen.model.providers import PROVIDERS, declared_provider, short_provider
from opdocgen.notes import Note, Notes, with_notes
from opdocgen.selection import Selection
from opdocgen.sources import Loader, load_notes
from opdocgen.sources.specs import FORMS, SourceKind, parse_spec

Completer = Callable[[click.Context, click.Parameter, str], list[str] | list[CompletionItem]]


def _starting_with(typed: str, names: Iterable[str]) -> list[str]:
    return [name for name in dict.fromkeys(names) if name.lower().startswith(typed.lower()) and name.isprintable()]


def _catalog(context: click.Context) -> Catalog:
    """Reads the sources that are harmless, since pressing a key must not run anybody's code or download anything."""
    try:
        given = context.params.get("source") or find_config(context.params.get("config")).shared.source or PACKAGES
        harmless = [
            each
            for each in given
            if parse_spec(each).kind in (SourceKind.INSTALLED, SourceKind.DATA, SourceKind.FOLDER)
        ]
        return Loader().load(harmless) if harmless else Catalog()
    except OpdocgenError:
        return Catalog()


def among(names: Iterable[str]) -> Completer:
    return lambda _context, _parameter, typed: _starting_with(typed, names)


types = among(ELEMENT_TYPES)


def operators(context: click.Context, _: click.Parameter, typed: str) -> list[str]:
    known = _catalog(context).operators
    names = _starting_with(typed, (each.name for each in known))
    return names if names and "." not in typed else _starting_with(typed, (each.qualified_name for each in known))


def domains(context: click.Context, _: click.Parameter, typed: str) -> list[str]:
    return _starting_with(typed, _catalog(context).domains)


def providers(context: click.Context, _: click.Parameter, typed: str) -> list[str]:
    return _starting_with(typed, map(short_provider, (*PROVIDERS, *_catalog(context).providers)))


def rules(_context: click.Context, _: click.Parameter, typed: str) -> list[str]:
    from opdocgen.lint import RULE_NAMES  # no other run but that of `lint` needs them

    return _starting_with(typed, RULE_NAMES)


def files(_context: click.Context, _: click.Parameter, typed: str) -> list[CompletionItem]:
    return [CompletionItem(typed, type="file")]


def sources(context: click.Context, parameter: click.Parameter, typed: str) -> list[str] | list[CompletionItem]:
    """Offers packages, or files where no package fits or a file fits too, since a shell takes only one kind."""
    releases = (f"onnxruntime=={version}" for version in published.versions("onnxruntime") if "=" in typed)
    words = _starting_with(typed, (*PACKAGES, *releases))
    if words and not any(path.name.startswith(typed) for path in Path().iterdir()):
        return words
    return files(context, parameter, typed)


F = TypeVar("F", bound=Callable[..., Any])


class Greedy(click.Option):
    """Takes every value up to the next option, as in `--domains A B`."""


def _only_value(_: click.Context, option: click.Parameter, values: tuple[str, ...]) -> str | None:
    if len(set(values)) > 1:
        raise OpdocgenError(
            f"{option.opts[0]} takes one value, and has {all_of(values)}; run the command once for each"
        )
    return values[0] if values else None


def one(*names: str, **settings: Any) -> Callable[[F], F]:
    """Makes an option that refuses a second value, where click would take the last and drop the others."""
    return click.option(*names, multiple=True, callback=_only_value, **settings)


class Command(click.Command):
    """Rewrites `--domains A B` as `--domains A --domains B`, since click has no option with any number of values."""

    def __init__(self, *args: Any, fewest_arguments: int = 0, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fewest_arguments = fewest_arguments

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        greedy_owners = self._greedy_owners(args)
        spelled_out = []
        for position, arg in enumerate(args):
            if (
                position > 1
                and args[position - 2] == "--provider"
                and declared_provider(arg)
                and not Path(arg).exists()
            ):
                raise OpdocgenError(f"--provider takes one value, and {arg} follows it; run the command once for each")
            if position in greedy_owners:
                spelled_out.append(greedy_owners[position])
            spelled_out.append(arg)
        return super().parse_args(ctx, spelled_out)

    def lacks_argument(self, arguments: list[str], candidate: str, args: list[str]) -> bool:
        """Tells whether the last value of a greedy option is really an argument."""
        return len(arguments) < self.fewest_arguments

    def _greedy_owners(self, args: list[str]) -> dict[int, str]:
        """Finds, by position, each further value of a greedy option, and gives that option's name."""
        options = {name: each for each in self.params if isinstance(each, click.Option) for name in each.opts}
        owners: dict[int, str] = {}
        last_option, awaits_value, arguments = "", False, list[str]()
        for position, arg in enumerate(args):
            if awaits_value:
                awaits_value = False
            elif arg.startswith("-"):
                last_option = arg.partition("=")[0]
                awaits_value = arg in options and not options[arg].is_flag
            elif isinstance(options.get(last_option), Greedy):
                owners[position] = last_option
            else:
                arguments.append(arg)
        # In `show --domains A NAME` the last value is the argument, which would otherwise be missing.
        while owners and self.lacks_argument(arguments, args[max(owners)], args):
            arguments.append(args[owners.popitem()[0]])
        return owners


def many(name: str, metavar: str, help: str, complete: Completer | None = None) -> Callable[[F], F]:
    return click.option(name, cls=Greedy, multiple=True, metavar=f"{metavar}...", help=help, shell_complete=complete)


def choice(*values: str) -> click.Choice[str]:
    return click.Choice(values, case_sensitive=False)


def _together(*decorators: Callable[[F], F]) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


python_option = click.option("--python", metavar="PATH", help="The interpreter whose packages are read.")
config_option = click.option(
    "--config", metavar="FILE", shell_complete=files, help="The config file. [default: the nearest one]"
)
source_options = _together(
    click.option(
        "--source",
        multiple=True,
        metavar="SPEC",
        shell_complete=sources,
        help=f"{FORMS}. Can be repeated; the first wins. [default: onnx and onnxruntime]",
    ),
    python_option,
    config_option,
)
domains_option = many("--domains", "DOMAIN", "Only these domains. The default domain is called ai.onnx.", domains)
version_options = _together(
    click.option("--opset", multiple=True, metavar="[DOMAIN=]N", help="The versions in effect at this opset."),
    one(
        "--model",
        metavar="FILE",
        shell_complete=files,
        help="The operators that this model uses, at its own opsets.",
    ),
)
no_history_option = click.option(
    "--no-history", is_flag=True, help="Leave out the built-in history of onnxruntime, and the kernels that it adds."
)
history_option = many("--history", "SPEC", "Earlier releases, oldest first, in place of the built-in history.", sources)
selection_options = _together(
    domains_option,
    many("--ops", "NAME", "Only these operators: names or globs, qualified or not.", operators),
    many("--exclude", "NAME", "Not these operators.", operators),
    one("--support-level", type=choice("common", "experimental"), help="Only this support level."),
    click.option("--no-deprecated", is_flag=True, help="Leave deprecated operators out."),
    version_options,
    one(
        "--type",
        metavar="TYPE",
        help="Operators that allow this type, such as bfloat16.",
        shell_complete=types,
    ),
    one(
        "--provider",
        metavar="NAME",
        help="Operators that run on this provider, and with --type, for that type of their main variable.",
        shell_complete=providers,
    ),
    no_history_option,
)
providers_option = many("--providers", "NAME", "Show the kernels of these providers only.", providers)
text_or_json_option = click.option(
    "--format", "output_format", type=choice("text", "json"), default="text", show_default=True
)
notes_option = one("--notes", metavar="DIR", shell_complete=files, help="Written notes, as DIR/<domain>/<Name>.md.")
templates_option = one("--templates", metavar="DIR", shell_complete=files, help="Templates that override ours by name.")


def read_options(values: dict[str, Any]) -> tuple[Options, Config]:
    config = find_config(values.pop("config"))
    if values.get("support_level"):
        values["support_level"] = SupportLevel(values["support_level"])
    return Options(**{name: value or None for name, value in values.items()}), config


class Loaded(Struct, frozen=True):
    """All that the options of a command name."""

    catalog: Catalog
    """The whole catalog."""
    selection: Selection
    """The selection that is still to be applied to it."""
    history: list[Catalog] | None
    notes: dict[OperatorKey, Note]
    options: Options
    config: Config
    inputs: InputTracker
    """The user's files that the catalog and the notes were read from."""

    def selected(self) -> Catalog:
        """Gives the selected operators, as the notes complete them."""
        return with_notes(self.selection.apply(self.catalog), Notes(self.notes))


def load(values: dict[str, Any]) -> Loaded:
    """Reads the options and the config file, and then what they name."""
    given, config = read_options(values)
    options, loader = given.over(config.shared), Loader(config.folder)
    selection = selection_of(options)
    catalog = load_for(options, selection, loader)
    inputs = loader.inputs_of(options.all_sources, options.python)
    history, notes = load_history(options, loader), load_notes(options.notes, catalog, inputs)
    return Loaded(catalog, selection, history, notes, options, config, inputs)
