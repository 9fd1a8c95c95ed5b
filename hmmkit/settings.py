"""Settings are frozen dataclasses. This module fills them from TOML and writes them back."""

import dataclasses
import json
import math
import tomllib
import types
import typing
from collections.abc import Mapping
from typing import Any, Literal, TypeVar

from hmmkit.errors import HmmkitError, closest
from hmmkit.files import StrPath, read_text

Settings = TypeVar("Settings")

_KIND_NAMES = {int: "a whole number", float: "a number", bool: "true or false", str: "text in quotes"}


def read_settings(path: StrPath, defaults: Settings) -> Settings:
    """`defaults` with the changes in a TOML file. An unknown key is an error that suggests the nearest."""
    text = read_text(path)
    try:
        return with_changes(defaults, tomllib.loads(text))
    except (tomllib.TOMLDecodeError, HmmkitError) as error:
        raise HmmkitError(f"{path}: {error}") from None


def with_changes(settings: Any, changes: Mapping[str, Any], section: str = "") -> Any:
    """A copy of nested settings, with the values in nested dictionaries put in."""
    _refuse_unknown_keys(settings, changes, section)
    kinds = typing.get_type_hints(type(settings))
    values = {}
    for key, value in changes.items():
        current = getattr(settings, key)
        if not dataclasses.is_dataclass(current):
            values[key] = _checked(value, kinds[key], section + key)
        elif isinstance(value, Mapping):
            values[key] = with_changes(current, value, f"{section}{key}.")
        else:
            raise HmmkitError(f"{section}{key} is a section: write [{section}{key}] above its settings")
    try:
        return dataclasses.replace(settings, **values)
    except HmmkitError as error:
        raise HmmkitError(f"{section}{error}") from None


def to_toml(settings: Any, section: str = "") -> str:
    """Every value of `settings`, as a file that read_settings accepts. Unset ones become comments."""
    lines, tables = [], []
    for key, value in vars(settings).items():
        if dataclasses.is_dataclass(value):
            tables.append(f"\n[{section}{key}]\n{to_toml(value, f'{section}{key}.')}")
        elif value is None:
            lines.append(f"# {key} is not set\n")
        else:
            lines.append(f"{key} = {value if isinstance(value, float) else json.dumps(value, ensure_ascii=False)}\n")
    return "".join(lines + tables)


def require_range(settings: Any, *keys: str, low: float, high: float = math.inf, above: bool = False) -> None:
    """For __post_init__: each key that is set lies in [low, high], or in (low, high] with `above`."""
    for key in keys:
        value = getattr(settings, key)
        if value is not None and not (low <= value <= high and not (above and value == low)):
            wanted = f"{'above' if above else 'at least'} {low:g}"
            limit = f" and at most {high:g}" if high < math.inf else ""
            raise HmmkitError(f"{key} is {value}, but must be {wanted}{limit}")


def _all_keys(settings: Any, section: str) -> list[str]:
    keys = []
    for key, value in vars(settings).items():
        keys.append(section + key)
        if dataclasses.is_dataclass(value):
            keys += _all_keys(value, f"{section}{key}.")
    return keys


def _refuse_unknown_keys(settings: Any, changes: Mapping[str, Any], section: str) -> None:
    for key in changes:
        if key not in vars(settings):
            known = _all_keys(settings, section)
            misplaced = [name for name in known if name.endswith(f".{key}")]
            hint = closest(section + key, misplaced) or closest(section + key, known)
            raise HmmkitError(f'unknown setting "{section}{key}"{hint}')


def _checked(value: Any, kind: Any, name: str) -> Any:
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin in (types.UnionType, typing.Union):  # only ever "X | None"
        return None if value is None else _checked(value, arguments[0], name)
    if origin is Literal:
        if value in arguments:
            return value
        wanted = "one of " + ", ".join(json.dumps(choice) for choice in arguments)
    elif origin is tuple:
        if isinstance(value, list | tuple):
            return tuple(_checked(item, arguments[0], name) for item in value)
        wanted = "a list in square brackets"
    elif type(value) is kind or (kind is float and type(value) is int):
        return kind(value)
    else:
        wanted = _KIND_NAMES[kind]
    raise HmmkitError(f"{name} is {json.dumps(value, default=str)}, but must be {wanted}")
