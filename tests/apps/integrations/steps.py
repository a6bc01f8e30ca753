from apps.connections.outbound.invoke import Invocation, perform_action
from apps.integrations.registry import catalogue


def run_step(
    account_id, app, connection_id, action, input, trigger, *, files, key="key", lineage=()
):
    """As a Zap does it: checked, mapped, and sent on the real outbound road."""
    terms = catalogue.compile_action(app, action, input, connection_id is not None)
    input = terms.input.render({"trigger": trigger})
    return perform_action(
        Invocation(account_id, app, action, connection_id, input, key, files, lineage, [])
    )
