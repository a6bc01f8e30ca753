"""What a mapping can see from where it stands."""

from collections.abc import Iterable, Mapping
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from zapcore.definition.outline import WrittenStep
from zapcore.mappings import Reference
from zapcore.problems import suggest

ROOTS = ("trigger", "steps", "request", "run", "vars")
_WHERE_OFFERED = {
    "item": "a loop that has no `as`",
    "index": "a loop",
    "error": "on_error steps",
    "approval": "an approval's notify steps",
}
_RESERVED_NAMES = (*ROOTS, "index", "error", "approval", "now", "true", "false", "null")
_MEMBERS: dict[object, tuple[str, ...]] = {
    "request": ("headers", "query", "method", "raw"),
    "run": ("id", "workflow_id", "version", "started_at"),
    "error": ("message", "step_id", "status", "body"),
    "approval": ("url", "expires_at"),
}


class Scope(Struct, frozen=True):
    everywhere: Mapping[str, WrittenStep]  # all the Zap's steps, by id
    roots: tuple[str, ...] = ROOTS
    finished: frozenset[str] = frozenset()
    depth: int = 0

    def inside(self, *names: str) -> Self:
        return replace(self, roots=(*self.roots, *names), depth=self.depth + 1)

    def following(self, *ids: Iterable[str]) -> Self:
        return replace(self, finished=self.finished.union(*ids))

    def reserves(self, name: str) -> bool:
        return name in _RESERVED_NAMES

    def fault_in(self, reference: Reference) -> str:
        """Why the reference cannot be used here, or "" if it can."""
        if not reference.keys:
            return ""
        root, *rest = map(str, reference.keys)
        if root not in self.roots:
            return self._unknown_root(root)
        if rest and root == "steps":
            return self._unseen_step(rest[0])
        if rest and root in _MEMBERS and rest[0] not in _MEMBERS[root]:
            is_body = (root, rest[0]) == ("request", "body")
            hint = " The body is 'trigger'." if is_body else suggest(rest[0], _MEMBERS[root])
            return f"'{root}' has no '{rest[0]}'.{hint}"
        return ""

    def _unknown_root(self, root: str) -> str:
        if root in self.everywhere:
            return f"'{root}' is a step. Write steps.{root}."
        if root in _WHERE_OFFERED:
            return f"'{root}' exists only within {_WHERE_OFFERED[root]}."
        return f"There is no '{root}' here.{suggest(root, self.roots)}"

    def _unseen_step(self, step_id: str) -> str:
        if step_id in self.finished:
            return ""
        if step_id not in self.everywhere:
            return f"There is no step '{step_id}'.{suggest(step_id, sorted(self.finished))}"
        for loop in self.everywhere[step_id].loops:
            if isinstance(loop, str) and loop in self.finished:
                return f"The step '{step_id}' is inside a loop. Read it from steps.{loop}.items."
        return f"The step '{step_id}' cannot have finished by then. This step must come after it."
