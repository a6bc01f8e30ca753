"""Lays out the step graph. It reads the definition as typed, so a Zap with errors is drawn too."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from itertools import islice
from typing import Any, NamedTuple

from apps.console.editing.source import Outline, Remark
from zapcore.definition.outline import lists_in
from zapcore.steps import STEP_KINDS

WIDTH, HEIGHT = 196, 46
GAP_ACROSS, GAP_DOWN, PADDING, CAPTION = 14, 26, 10, 20
MOST_DRAWN = 400


class Node(NamedTuple):
    title: str
    detail: str
    kind: str
    line: int | None
    is_wrong: bool


class Edge(NamedTuple):
    start: tuple[int, int]
    end: tuple[int, int]
    bow: int = 0  # how far it swings to the left, around the rows between

    @property
    def path(self) -> str:
        (x, y), (to_x, to_y) = self.start, self.end
        pull = GAP_DOWN // 2
        return f"M{x} {y}C{x - self.bow} {y + pull} {to_x - self.bow} {to_y - pull} {to_x} {to_y}"


@dataclass
class Box:
    """A step, or a list of steps. Its parts are placed from its own top left corner."""

    width: int
    height: int
    node: Node | None = None
    caption: str = ""  # a frame is drawn around a box that has one
    parts: list[tuple[int, int, Box]] = field(default_factory=list)
    edges: list[Edge] = field(default_factory=list)

    def flatten(self, x: int = 0, y: int = 0) -> Iterator[tuple[int, int, Box]]:
        yield x, y, self
        for left, top, part in self.parts:
            yield from part.flatten(x + left, y + top)


def draw(definition: Any, outline: Outline, remarks: list[Remark]) -> Box | None:
    if not isinstance(definition, dict):
        return None
    drawing = _Drawing(outline, [remark.field for remark in remarks])
    trigger = _object(definition.get("trigger"))
    title = _joined(trigger.get("app"), trigger.get("event"))
    head = drawing.node("trigger", "Trigger", title, "trigger")
    return _hang(head, [drawing.block(definition.get("steps"), "steps")])


@dataclass
class _Drawing:
    outline: Outline
    wrong: list[str]
    count: int = 0

    def node(self, path: str, title: str, detail: str, kind: str) -> Box:
        self.count += 1
        is_wrong = any(f"{each}.".startswith(f"{path}.") for each in self.wrong)
        node = Node(title, detail, kind, self.outline.line_of(path), is_wrong)
        return Box(WIDTH, HEIGHT, node)

    def block(self, steps: Any, path: str, caption: str = "") -> Box:
        steps = [_object(step) for step in _list(steps)[: max(0, MOST_DRAWN - self.count)]]
        boxes = [self.step(step, f"{path}[{index}]") for index, step in enumerate(steps)]
        return _arrange(boxes, _predecessors(steps), caption)

    def step(self, step: dict[str, Any], path: str) -> Box:
        kind = next((kind for kind in STEP_KINDS if kind in step), "action")
        detail = _joined(step.get("app"), step.get("action")) if kind == "action" else kind
        head = self.node(path, str(step.get("id", "no id")), detail, kind)
        lists = islice(lists_in(step, path), MOST_DRAWN)
        return _hang(head, [self.block(each.steps, each.field, each.caption) for each in lists])


def _predecessors(steps: list[dict[str, Any]]) -> list[list[int]]:
    places = {str(step.get("id")): place for place, step in enumerate(steps)}
    found = []
    for place, step in enumerate(steps):
        if (after := step.get("after")) is None:
            found.append([place - 1] if place else [])
        else:
            names = map(str, after if isinstance(after, list) else [after])
            found.append(sorted({places[name] for name in names if name in places}))
    return found


def _ranks(after: list[list[int]]) -> list[int]:
    """Each step's row: one below all that it follows, or in order where they form a circle."""
    try:
        order = list(TopologicalSorter(dict(enumerate(after))).static_order())
    except CycleError:
        return list(range(len(after)))
    ranks = [0] * len(after)
    for place in order:
        ranks[place] = max((ranks[other] + 1 for other in after[place]), default=0)
    return ranks


def _arrange(boxes: list[Box], after: list[list[int]], caption: str) -> Box:
    ranks = _ranks(after)
    rows: list[list[int]] = [[] for _ in range(max(ranks, default=-1) + 1)]
    for place, rank in enumerate(ranks):
        rows[rank].append(place)
    skips = any(ranks[p] - ranks[other] > 1 for p, others in enumerate(after) for other in others)
    margin = PADDING * bool(caption) + GAP_DOWN * skips
    inner = max((_across([boxes[place] for place in row]) for row in rows), default=WIDTH // 2)
    whole = Box(inner + 2 * margin, 0, caption=caption)
    y = CAPTION + PADDING // 2 if caption else 0
    if rows and len(rows[0]) > 1:
        y += GAP_DOWN
    tops, bottoms = {}, {}
    for row in rows:
        x = (whole.width - _across([boxes[place] for place in row])) // 2
        for place in row:
            box = boxes[place]
            whole.parts.append((x, y, box))
            tops[place] = (x + box.width // 2, y)
            bottoms[place] = (x + box.width // 2, y + box.height)
            x += box.width + GAP_ACROSS
        y += max(boxes[place].height for place in row) + GAP_DOWN
    whole.height = y - GAP_DOWN * bool(rows) + PADDING * bool(caption)
    for place, others in enumerate(after):
        if not others and len(rows[0]) > 1:
            whole.edges.append(Edge((whole.width // 2, 0), tops[place]))
        for other in others:
            bow = (inner + 2 * GAP_DOWN) * 2 // 3 if ranks[place] - ranks[other] > 1 else 0
            whole.edges.append(Edge(bottoms[other], tops[place], bow))
    return whole


def _hang(head: Box, blocks: list[Box]) -> Box:
    """A step with its lists of steps side by side beneath it."""
    blocks = [block for block in blocks if block.height]
    if not blocks:
        return head
    width, y = max(WIDTH, _across(blocks)), HEIGHT + GAP_DOWN
    whole = Box(width, y + max(block.height for block in blocks))
    whole.parts.append(((width - WIDTH) // 2, 0, head))
    x = (width - _across(blocks)) // 2
    for block in blocks:
        whole.parts.append((x, y, block))
        whole.edges.append(Edge((width // 2, HEIGHT), (x + block.width // 2, y)))
        x += block.width + GAP_ACROSS
    return whole


def _across(boxes: list[Box]) -> int:
    return sum(box.width for box in boxes) + GAP_ACROSS * (len(boxes) - 1)


def _joined(*words: object) -> str:
    return " · ".join(str(word) for word in words if word)


def _object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
