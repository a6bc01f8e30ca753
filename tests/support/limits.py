"""Lowers a limit, so that a small input can pass it."""

import sys

from zapcore.runtime.limits import Limit

SOURCE = ("apps.", "config.", "sandbox.", "zapcore.")


def lower(monkeypatch, setting, value):
    """In every module that has it."""
    places = [
        (module, name)
        for path, module in list(sys.modules.items())
        if path.startswith(SOURCE)
        for name, each in vars(module).items()
        if type(each) is Limit and each.setting == setting
    ]
    assert places, f"No imported module has {setting}."
    for module, name in places:
        monkeypatch.setattr(module, name, Limit(setting, value))
