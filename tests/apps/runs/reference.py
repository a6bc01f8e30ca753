"""What a Zap means, written as plainly as possible: no storage, no waiting, no concurrency.

It reads only the forms that `random_zaps` writes.
"""

import re

PASSED, STOPPED, FAILED = "passed", "stopped", "failed"


class Reference:
    def __init__(self, behaviour, decision):
        self.behaviour = behaviour  # (step id, path) -> "ok", "halt" or "fail"
        self.decision = decision  # (step id, path) -> "approve", "reject" or "ignore"
        self.calls = set()  # (step id, path, the JSON's text)
        self.outputs = {}  # (step id, path) -> output
        self.tasks = 0
        self._ended = {}
        self._own_failures = set()
        self._denied = set()  # the approvals after which nothing runs
        self._skipped = set()

    def run(self, steps, trigger):
        """Call it again to replay: what passed or stopped stays so."""
        result = self._block(steps, [()], {"trigger": trigger})
        if result == PASSED and self._is_denied(steps, ()):
            result = STOPPED
        return {PASSED: "completed", STOPPED: "filtered", FAILED: "failed"}[result]

    def _block(self, steps, paths, names):
        results, followed, previous = {}, set(), []
        for step in steps:
            after = step.get("after", previous)
            followed.update(after)
            before = {results[id_] for id_ in after}
            if before - {PASSED}:
                results[step["id"]] = FAILED if FAILED in before else STOPPED
                if FAILED not in before:
                    self._skip([step], paths[-1])
            else:
                results[step["id"]] = self._step(step, paths, names)
            previous = [step["id"]]
        if FAILED in results.values():
            return FAILED
        last = {result for id_, result in results.items() if id_ not in followed}
        return STOPPED if last == {STOPPED} else PASSED

    def _step(self, step, paths, names):
        key = (step["id"], paths[-1])
        if key in self._ended:
            return self._ended[key]
        result = FAILED if key in self._own_failures else self._perform(step, key, paths, names)
        # A decided approval has not failed, whatever its branch does.
        if result == FAILED and "on_error" in step and key not in self.outputs:
            self._own_failures.add(key)
            result = self._fall_back(step, paths, names)
        if result == PASSED and self._is_denied([step], key[1]):
            result = STOPPED
        if result != FAILED:
            self._ended[key] = result
        return result

    def _fall_back(self, step, paths, names):
        at, fallback = paths[-1], listed(step, "on_error")
        result = self._block(fallback, paths, names)
        if result == FAILED:
            return FAILED
        self._denied.update((id_, at) for id_ in self._undecided([step], at))
        filters = [self.outputs.get((each["id"], at)) for each in fallback]
        return STOPPED if result == STOPPED and {"passed": False} in filters else PASSED

    def _undecided(self, steps, at):
        """The approvals that a failure broke or kept from being reached."""
        for step in steps:
            key = (step["id"], at)
            if key in self._skipped or key in self.outputs:
                continue
            for path in step.get("paths", []):
                yield from self._undecided(path["steps"], at)
            fallback = listed(step, "on_error") if key in self._own_failures else []
            yield from self._undecided(fallback, at)
            if "approval" in step:
                yield from self._undecided(step["approval"]["notify"], at)
                if "decision" not in [self.outputs.get((i, at)) for i in ids_in_scope(fallback)]:
                    yield step["id"]

    def _is_denied(self, steps, at):
        return any((id_, at) in self._denied for id_ in ids_in_scope(steps))

    def _skip(self, steps, at):
        self._skipped.update((id_, at) for id_ in ids_in_scope(steps))

    def _approval(self, approval, key, paths, names):
        if self._block(approval["notify"], paths, names) == FAILED:
            return FAILED
        self.outputs[key] = "decision"
        if self._is_denied(approval["notify"], key[1]):
            return STOPPED
        branch = {"reject": "on_reject", "ignore": "on_timeout"}.get(self.decision(*key))
        if branch is None or approval.get(branch) == "continue":
            return PASSED
        self._denied.add(key)
        return FAILED if self._block(listed(approval, branch), paths, names) == FAILED else STOPPED

    def _perform(self, step, key, paths, names):
        if "filter" in step:
            passed = self._holds(step["filter"], paths, names)
            self.outputs[key] = {"passed": passed}
            return PASSED if passed else STOPPED
        if "delay" in step:
            self.outputs[key] = "time"
            return PASSED
        if "paths" in step:
            return self._paths(step["paths"], key, paths, names)
        if "loop" in step:
            return self._loop(step["loop"], key, paths, names)
        if "approval" in step:
            return self._approval(step["approval"], key, paths, names)
        is_child = step["app"] == "zapcore"
        sent = step["input"]["input" if is_child else "json"]
        sent = {name: self._map(value, paths, names) for name, value in sent.items()}
        sent = {name: value for name, value in sent.items() if value is not None}
        self.calls.add((*key, repr(sent)))
        outcome = self.behaviour(*key)
        if outcome == "fail":
            return FAILED
        self.tasks += outcome == "ok"
        output = {"n": len(repr(sent))} if outcome == "ok" else None
        self.outputs[key] = {"result": output} if is_child else output
        return PASSED if outcome == "ok" or is_child else STOPPED

    def _paths(self, options, key, paths, names):
        taken = [p for p in options if "when" in p and self._holds(p["when"], paths, names)]
        taken = taken or [p for p in options if "when" not in p]
        self._skip([step for p in options if p not in taken for step in p["steps"]], key[1])
        if FAILED in [self._block(path["steps"], paths, names) for path in taken]:
            return FAILED
        self.outputs[key] = {"taken": [path["name"] for path in taken]}
        return PASSED

    def _loop(self, loop, key, paths, names):
        failed = False
        items = self._map(loop["over"], paths, names)
        for index, item in enumerate(items):
            inner = [*paths, (*key[1], index)]
            failed |= self._block(loop["steps"], inner, names | {loop["as"]: item}) == FAILED
            if failed and "concurrency" not in loop:
                break
        if failed:
            return FAILED
        own = set(ids_in_scope(loop["steps"]))
        self.outputs[key] = {
            "items": [
                {i: out for (i, at), out in self.outputs.items() if i in own and at == (*key[1], n)}
                for n in range(len(items))
            ]
        }
        return PASSED

    def _holds(self, condition, paths, names):
        return self._map(condition["field"], paths, names) > condition["value"]

    def _map(self, template, paths, names):
        if not (found := re.fullmatch(r"\{\{(.+)\}\}", template)):
            return template
        root, *keys = found[1].split(".")
        if root == "steps":
            step_id = keys.pop(0)
            known = [self.outputs[step_id, at] for at in paths if (step_id, at) in self.outputs]
            value = known[0] if known else None
        else:
            value = names[root]
        for name in keys:
            value = (value or {}).get(name)
        return value


def ids_in_scope(steps):
    for step in steps:
        yield step["id"]
        for path in step.get("paths", []):
            yield from ids_in_scope(path["steps"])
        for key in ("notify", "on_reject", "on_timeout"):
            yield from ids_in_scope(listed(step.get("approval", {}), key))
        yield from ids_in_scope(listed(step, "on_error"))


def listed(part, key):
    return [] if part.get(key, "continue") == "continue" else part[key]
