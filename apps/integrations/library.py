"""Where apps come from: the built-in folders, each read when it is first asked for."""

import os
from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import msgspec
import yaml

from apps.integrations.additions import with_additions
from apps.integrations.manifest import App
from sandbox.sdk import Context
from zapcore.errors import NotFound
from zapcore.flow.transitions import merge

FOLDER = Path(__file__).parent / "catalogue"
OMIT_SETTING = "ZAPCORE_OMIT_APPS"


def _omitted_keys() -> set[str]:
    return {key.strip() for key in os.environ.get(OMIT_SETTING, "").split(",")} - {""}


@cache
def app_keys() -> tuple[str, ...]:
    return tuple(sorted({path.parent.name for path in FOLDER.glob("*/app.yaml")} - _omitted_keys()))


@cache
def get_app(key: str) -> App:
    if key not in app_keys():
        raise unknown_app(key)
    return completed(_read(key))


def _read(key: str) -> App:
    return msgspec.convert(manifest_of(key), App)


@cache
def _http() -> App:
    return _read("http")


def completed[Origin: App](app: Origin) -> Origin:
    return with_additions(app, _http())


def _load(path: Path) -> Any:
    return yaml.load(path.read_bytes(), yaml.CSafeLoader)


def manifest_of(key: str, load: Callable[[Path], Any] = _load) -> Any:
    """Its app.yaml, over what its family gives to the manifest and to each hook."""
    manifest = load(FOLDER / key / "app.yaml")
    if not (family := family_of(key)):
        return manifest
    shared = load(FOLDER / family / "family.yaml")
    for trigger in manifest["triggers"].values():
        if "hook" in trigger:
            trigger["hook"] = merge(shared["hook"], trigger["hook"])
    return merge(shared["manifest"], manifest)


@cache
def _families() -> dict[str, str]:
    paths = FOLDER.glob("*/family.yaml")
    return {key: path.parent.name for path in paths for key in _load(path)["apps"]}


def family_of(key: str) -> str:
    """A family's apps share connections, limits and settings. It is "" for any other app."""
    family = _families().get(key)
    return family if family and key in app_keys() else ""


def apps_connecting(key: str) -> list[str]:
    """Those whose connections this app can use."""
    family = family_of(key)
    return [each for each in app_keys() if family_of(each) == family] if family else [key]


def unknown_app(key: str) -> NotFound:
    if key in _omitted_keys():
        return NotFound(f"The app {key!r} is left out of this server by {OMIT_SETTING}.")
    return NotFound(f"There is no app called {key!r}.")


def list_apps() -> list[App]:
    return [get_app(key) for key in app_keys()]


def function_of(app: App, name: str) -> Callable[[Context], Any]:
    module = import_module(f"{__package__}.catalogue.{app.key}.code")
    function: Callable[[Context], Any] = getattr(module, name)
    return function
