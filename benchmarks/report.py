"""Figures as a Markdown table, with a column for each engine."""

COMPARED = ("runs_per_s", "_ms", "mb in all")


def format_table(by_engine):
    ours = by_engine["zapcore"]
    names = dict.fromkeys(name for figures in by_engine.values() for name in figures)
    peers = [engine for engine in by_engine if engine != "zapcore"]
    rows = [["", *by_engine, *(f"zapcore / {peer}" for peer in peers)]]
    for name in names:
        values = [str(figures.get(name, "")) for figures in by_engine.values()]
        ratios = [_ratio(name, ours.get(name), by_engine[peer].get(name)) for peer in peers]
        rows.append([name, *values, *ratios])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    return "\n".join(
        "| " + " | ".join(map(str.ljust, row, widths, strict=False)) + " |" for row in rows
    )


def _ratio(name, ours, theirs):
    return f"{ours / theirs:.2f}" if name.endswith(COMPARED) and ours and theirs else ""
