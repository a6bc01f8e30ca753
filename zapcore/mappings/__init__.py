"""`{{ }}` mappings: parsed once into closures, then rendered against a run's data."""

from zapcore.formats.values import MISSING
from zapcore.mappings.budget import InvalidMapping, MappingError
from zapcore.mappings.escapes import ESCAPES, escape_for_content_type
from zapcore.mappings.paths import Path, compile_path
from zapcore.mappings.templates import Reference, Template, compile_input, compile_template

__all__ = [
    "ESCAPES",
    "MISSING",
    "InvalidMapping",
    "MappingError",
    "Path",
    "Reference",
    "Template",
    "compile_input",
    "compile_path",
    "compile_template",
    "escape_for_content_type",
]
