"""Seeded random Zaps in which every construct nests in every other."""

import itertools
import random

from tests.support.engine import post

KINDS = ["action"] * 5 + ["filter", "delay", "child"]
NESTED_KINDS = ["loop"] * 4 + ["paths"] * 2 + ["approval"] * 2
RETRY = {"attempts": 2, "delay": "1m"}


class RandomZap:
    def __init__(self, seed):
        self._random = random.Random(seed)
        self._ids = (f"s{n}" for n in itertools.count())
        self.trigger = {"n": 5, "lists": {"none": [], "one": [0], "three": [0, 1, 2]}}
        self.steps = self._block(depth=0, visible=[], loops=[])

    def _block(self, depth, visible, loops):
        steps, seen_by = [], {}
        for _ in range(self._random.randint(3, 4) if depth == 0 else self._random.randint(1, 2)):
            after = {}
            before = [step["id"] for step in steps[-1:]]
            if steps and self._random.random() < 0.35:
                count = self._random.randint(0, min(2, len(steps)))
                before = after["after"] = self._random.sample(list(seen_by), count)
            sees = sorted({*visible, *(name for id_ in before for name in seen_by[id_])})
            step = self._step(next(self._ids), depth, sees, loops) | after
            outputs = {"http": "n", "zapcore": "result.n"}.get(step.get("app"))
            seen_by[step["id"]] = [*sees, f"{step['id']}.{outputs}"] if outputs else sees
            steps.append(step)
        return steps

    def _step(self, id_, depth, sees, loops):
        kind = self._random.choice(KINDS + (NESTED_KINDS if depth < 3 else []))
        step = {"id": id_} | self._body(kind, id_, depth + 1, sees, loops)
        if kind not in ("filter", "delay") and self._random.random() < 0.25:
            fallback = depth < 3 and self._random.random() < 0.7
            step["on_error"] = self._block(depth + 1, sees, loops) if fallback else "continue"
        return step

    def _body(self, kind, id_, depth, sees, loops):
        if kind == "filter":
            return {"filter": self._condition(loops)}
        if kind == "delay":
            return {"delay": {"for": "10m"}}
        if kind == "approval":
            approval = {"notify": self._block(depth, sees, loops), "timeout": "4d"}
            for key in ("on_reject", "on_timeout"):
                if self._random.random() < 0.6:
                    goes_on = self._random.random() < 0.3
                    approval[key] = "continue" if goes_on else self._block(depth, sees, loops)
            return {"approval": approval}
        if kind == "paths":
            paths = [{"name": name, "when": self._condition(loops)} for name in "ab"]
            paths.append({"name": "other"})
            return {"paths": [path | {"steps": self._block(depth, sees, loops)} for path in paths]}
        if kind == "loop":
            name = f"of_{id_}"
            over = self._random.choice(["none", "one", "three", "three", "three"])
            # All at once or one by one: between those, timing decides what a failure stops.
            loop = self._random.choice([{}, {"concurrency": 3}])
            loop |= {"over": f"{{{{trigger.lists.{over}}}}}", "as": name}
            return {"loop": loop | {"steps": self._block(depth, sees, [*loops, name])}}
        data = {"step": id_} | {f"at{n}": f"{{{{{name}}}}}" for n, name in enumerate(loops)}
        for name in self._random.sample(sees, min(2, len(sees))):
            data[name.partition(".")[0]] = f"{{{{steps.{name}}}}}"
        if kind == "child":
            return {"app": "zapcore", "action": "call", "input": {"zap": "child", "input": data}}
        return post(id_, data, retry=RETRY)

    def _condition(self, loops):
        if loops and self._random.random() < 0.6:
            return {"field": f"{{{{{self._random.choice(loops)}}}}}", "op": "gt", "value": 0}
        return {"field": "{{trigger.n}}", "op": "gt", "value": self._random.choice([1, 1, 9])}
