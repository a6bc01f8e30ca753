"""Rules that ruff and import-linter cannot express."""

import ast

import pytest

from tests.support.stack import ROOT

ACCOUNT_FILTERS = {"account", "account_id"}


def delayed_tasks(tree):
    """A delayed message waits in a worker's memory and is delivered twice. Waits are rows."""
    return [
        node.lineno
        for node in ast.walk(tree)
        if isinstance(node, ast.keyword) and node.arg in ("countdown", "eta")
    ]


def queries_without_an_account(tree):
    """A statement of a view that begins a query must name the account."""
    return [
        statement.lineno
        for statement in ast.walk(tree)
        if isinstance(statement, ast.Assign | ast.AnnAssign | ast.Return | ast.Expr)
        and any(getattr(node, "attr", "") == "objects" for node in ast.walk(statement))
        and not any(
            isinstance(node, ast.keyword) and (node.arg or "").split("__")[-1] in ACCOUNT_FILTERS
            for node in ast.walk(statement)
        )
    ]


# Browser pages that begin from a link, and only then learn whose it is.
EXEMPT = {queries_without_an_account: {"oauth.py"}}


@pytest.mark.parametrize(
    ("rule", "folder", "breach"),
    [
        (delayed_tasks, "apps", "task.apply_async(countdown=5)"),
        (queries_without_an_account, "apps/api", "zap = Zap.objects.get(pk=pk)"),
    ],
)
def test_the_source_keeps_the_rule(rule, folder, breach):
    assert rule(ast.parse(breach)) == [1]
    breaches = [
        f"{path.relative_to(ROOT)}:{line}"
        for path in (ROOT / folder).rglob("*.py")
        if path.name not in EXEMPT.get(rule, ())
        for line in rule(ast.parse(path.read_text()))
    ]
    assert breaches == []
