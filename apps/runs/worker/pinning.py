"""A run keeps the versions of partners' apps that it started with."""

import msgspec

from apps.connections.outbound.partner_versions import version_for
from apps.integrations.partners.listings import load_version
from apps.integrations.partners.published import Published
from apps.runs import sql
from apps.runs.worker.leases import Lease, LeaseLost
from apps.zaps.plans import load_partner_uses, load_plan
from zapcore.flow.plan import all_steps
from zapcore.runtime.db import as_json
from zapcore.steps.action import Action


def pin_app_versions(lease: Lease) -> dict[str, Published]:
    """Chosen when the run first starts, so a backlog is not left with a withdrawn version."""
    if not (uses := load_partner_uses(lease.version_id)):
        return {}
    steps = [s for s in all_steps(load_plan(lease.version_id).steps) if isinstance(s, Action)]
    chosen = {
        key: version_for(
            [use for use in uses if use.app == key],
            [step.connection_id for step in steps if step.app == key],
            lot=lease.id,
        ).version_id
        for key in {use.app for use in uses}
    }
    rows = sql.execution["pin_app_versions"].run(
        id=lease.id, token=lease.token, chosen=as_json(chosen)
    )
    if not rows:
        raise LeaseLost
    return {key: load_version(pinned) for key, pinned in msgspec.json.decode(rows[0][0]).items()}
