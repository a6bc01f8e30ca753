"""Building CSV text. A mapped value stays in its cell, which is quoted as a whole if need be."""

import re
from typing import Any

from zapcore.formats.values import MISSING, as_text
from zapcore.formatter.cells import defuse_csv_cell
from zapcore.mappings.budget import Evaluate, MappingBudget, MappingError
from zapcore.mappings.escapes import PLACEHOLDER
from zapcore.mappings.expressions import Mapping

_QUOTED = r'"(?:[^"]|"")*+"'


def compile_table(literals: list[str], mappings: list[Mapping], *, tabs: bool) -> Evaluate:
    """With `tabs` it is text/tab-separated-values, which has no quoting."""
    outline = PLACEHOLDER.join(text.replace(PLACEHOLDER, "?") for text in literals)
    delimiter = "\t" if tabs else _delimiter_of(outline)
    breaks = re.escape(delimiter) + "\r\n"
    cell = f"[^{breaks}]+" if tabs else f" *{_QUOTED} *(?![^{breaks}])|[^{breaks}]+"
    source, waiting = PLACEHOLDER.join(literals), iter(mappings)
    cells = []
    for found in re.finditer(f"{cell}|[{breaks}]", outline):
        places = [found.start() + hole.start() for hole in re.finditer(PLACEHOLDER, found[0])]
        edges = zip([found.start() - 1, *places], [*places, found.end()], strict=True)
        texts = [source[start + 1 : end] for start, end in edges]
        cells.append((texts, [next(waiting) for _ in places]))
    writers = [_cell(texts, inside, delimiter, tabs) for texts, inside in cells]
    return lambda context, budget: "".join(write(context, budget) for write in writers)


def _delimiter_of(outline: str) -> str:
    """The commonest in the first line that has any."""
    for line in re.sub(_QUOTED, "", outline).splitlines():
        if (delimiter := max(",;\t|", key=line.count)) in line:
            return delimiter
    return ","


def _cell(texts: list[str], mappings: list[Mapping], delimiter: str, tabs: bool) -> Evaluate:
    if not mappings:
        return lambda context, budget: texts[0]
    head, tail = texts[0].lstrip(" "), texts[-1].rstrip(" ")
    quoted = not tabs and head.startswith('"') and tail.endswith('"')
    is_table = any({"csv", "everywhere"} & set(each.escaped_for) for each in mappings)
    if quoted:
        texts = [text.replace('""', '"') for text in (head[1:], *texts[1:-1], tail[:-1])]

    def render(context: Any, budget: MappingBudget) -> str:
        text = texts[0]
        for mapping, after in zip(mappings, texts[1:], strict=True):
            if (value := mapping.evaluate(context, budget)) is MISSING:
                budget.note_missing(mapping.source)
            budget.spend(len(written := as_text(value)))
            text += written + after
        if is_table and not quoted:
            return text
        if not texts[0].strip():
            text = defuse_csv_cell(text)
        spills = any(mark in text for mark in (delimiter, "\r", "\n"))
        if tabs and spills:
            raise MappingError(
                f"{mappings[0].source} puts a tab or line break in a cell, and tab-separated "
                "values cannot hold one. Replace it, or send text/csv."
            )
        if quoted or (not tabs and (spills or '"' in text)):
            return '"{}"'.format(text.replace('"', '""'))
        return text

    return render
