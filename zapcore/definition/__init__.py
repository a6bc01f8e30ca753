"""A Zap as its author writes it: checked in full, and compiled to a Plan."""

from zapcore.definition.catalogue import ActionTerms, Catalogue
from zapcore.definition.compiler import compile_trigger, compile_zap
from zapcore.definition.outline import connection_uses
from zapcore.definition.schema import zap_components, zap_schema

__all__ = [
    "ActionTerms",
    "Catalogue",
    "compile_trigger",
    "compile_zap",
    "connection_uses",
    "zap_components",
    "zap_schema",
]
