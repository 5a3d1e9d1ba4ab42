"""Benchmarks, methods and model families that other packages add through entry points."""

from collections.abc import Iterator, Mapping
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any, TypeVar

from unskew.errors import InputError, first_line

BENCHMARK_GROUP = "unskew.benchmarks"
METHOD_GROUP = "unskew.methods"
FAMILY_GROUP = "unskew.models"

T = TypeVar("T")


class Registry(Mapping[str, type[T]]):
    """The built-in classes of one kind by name, followed by those of the installed plug-ins.

    A plug-in is imported only when it is asked for.
    """

    def __init__(self, group: str, parent: type[Any], built_in: Mapping[str, type[T]]) -> None:
        self._group = group
        self._parent = parent
        self.built_in = built_in

    def __getitem__(self, name: str) -> type[T]:
        plugins = self._plugins()
        if name in self.built_in:
            return self.built_in[name]
        return self._load(plugins[name])

    def __contains__(self, name: object) -> bool:
        return name in self.built_in or name in self._plugins()

    def __iter__(self) -> Iterator[str]:
        return iter([*self.built_in, *self._plugins()])

    def __len__(self) -> int:
        return len(self.built_in) + len(self._plugins())

    def versions(self, name: str) -> dict[str, str]:
        """The package that adds `name`, with its version. It is empty for a built-in class."""
        plugin = self._plugins().get(name)
        return _version_of(plugin) if plugin else {}

    def _plugins(self) -> dict[str, EntryPoint]:
        """A name that is taken is refused, since a job could not say which class it means."""
        plugins: dict[str, EntryPoint] = {}
        for plugin in _installed():
            if plugin.group != self._group:
                continue
            name = plugin.name.lower()
            if name in self.built_in or name in plugins:
                raise InputError(f"{_described(plugin)} takes a name that is in use; uninstall it, or rename it")
            plugins[name] = plugin
        return plugins

    def _load(self, plugin: EntryPoint) -> type[T]:
        try:
            loaded = plugin.load()
        except Exception as error:  # importing another package can fail in any way
            raise InputError(f"{_described(plugin)} does not load: {first_line(error)}; mend or uninstall it") from None
        if not (isinstance(loaded, type) and issubclass(loaded, self._parent)):
            raise InputError(f"{_described(plugin)} should be a subclass of unskew.extend.{self._parent.__name__}")
        return loaded


def plugin_versions() -> dict[str, str]:
    """The version of each installed package that adds something, by its name."""
    versions: dict[str, str] = {}
    for plugin in _installed():
        versions |= _version_of(plugin)
    return dict(sorted(versions.items()))


@cache
def _installed() -> list[EntryPoint]:
    """Reading every package's metadata takes a while, so it is done once."""
    every = entry_points()
    groups = (BENCHMARK_GROUP, METHOD_GROUP, FAMILY_GROUP)
    found = [plugin for group in groups for plugin in every.select(group=group)]
    return sorted(found, key=lambda plugin: plugin.name)


def _version_of(plugin: EntryPoint) -> dict[str, str]:
    return {plugin.dist.name: plugin.dist.version} if plugin.dist else {}


def _described(plugin: EntryPoint) -> str:
    return f"the plug-in {plugin.name!r} ({plugin.value}, in {plugin.group})"
