"""Figures as a Markdown table, with a column for each engine."""

from statistics import median_low


def medians(reports):
    """Of each figure. One that only some turns report is a fault, which a median must not hide."""
    names = dict.fromkeys(name for report in reports for name in report)
    return {name: _median([each[name] for each in reports if name in each]) for name in names}


def _median(values):
    if all(isinstance(value, tuple) for value in values):
        return " / ".join(str(_median(column)) for column in zip(*values, strict=True))
    others = [value for value in values if not _is_number(value)]
    return max(others, key=lambda value: isinstance(value, str)) if others else median_low(values)


def _is_number(value):
    return isinstance(value, int | float)


def format_table(by_engine):
    ours = by_engine["zapcore"]
    names = dict.fromkeys(name for figures in by_engine.values() for name in figures)
    peers = [engine for engine in by_engine if engine != "zapcore"]
    rows = [["", *by_engine, *(f"zapcore / {peer}" for peer in peers)]]
    for name in names:
        values = [str(figures.get(name, "")) for figures in by_engine.values()]
        ratios = [_ratio(ours.get(name), by_engine[peer].get(name)) for peer in peers]
        rows.append([name, *values, *ratios])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    return "\n".join(
        "| " + " | ".join(map(str.ljust, row, widths, strict=False)) + " |" for row in rows
    )


def _ratio(ours, theirs):
    return f"{ours / theirs:.2f}" if _is_number(ours) and _is_number(theirs) and theirs else ""
