"""What `zapcore up` tells its user."""

import shlex
from collections.abc import Mapping

from zapcore.formats.origins import Reach, reach_of


def describe_first_start(welcome: Mapping[str, str], *, public_url: str, local_url: str) -> str:
    """The commands use the local address, which works before any tunnel does."""
    hook_url = local_url + welcome["hook_url"].removeprefix(public_url)
    runs_url = f"{local_url}/api/v1/workflows/{welcome['workflow_id']}/executions"
    json_body = ["-H", "Content-Type: application/json", "-d", welcome["sample"]]
    send = ["curl", "-s", hook_url, *json_body]
    look = ["curl", "-s", runs_url, "-H", f"Authorization: Bearer {welcome['token']}"]
    if public_url.startswith("https:"):  # or ZAPCORE_HTTPS_ONLY would redirect it
        look += ["-H", "X-Forwarded-Proto: https"]
    return (
        "Open the console and choose your password. The link works once, for three days:\n\n"
        f"  {welcome['sign_in_url']}\n\n"
        f"Your API token, shown only this once:\n\n  {welcome['token']}\n\n"
        f"Run the example Zap, then see its run:\n\n  {shlex.join(send)}\n  {shlex.join(look)}\n"
    )


def list_notices(settings: Mapping[str, str]) -> list[str]:
    notices = []
    if reach_of(url := settings["ZAPCORE_URL"]) is not Reach.INTERNET:
        notices.append(
            f"Hook URLs are only local ({url}), so outside services cannot call them. "
            "Set ZAPCORE_URL to the address of a tunnel or TLS proxy."
        )
    if not settings.get("ZAPCORE_SMTP_URL"):
        notices.append(
            "No mail server is set, so notices of failures are kept but not mailed. "
            "Set ZAPCORE_SMTP_URL."
        )
    return notices
