"""Named secrets of an account, such as the keys that hooks are signed with."""

from apps.connections.models import Secret
from apps.connections.vault import sealing


def put_secret(*, account_id: int, name: str, value: str) -> None:
    secret = Secret(account_id=account_id, name=name)
    secret.sealed = sealing.seal_for(secret, value.encode())
    Secret.objects.bulk_create(
        [secret], update_conflicts=True, unique_fields=["account", "name"], update_fields=["sealed"]
    )


def get_secret(*, account_id: int, name: str) -> str | None:
    secret = Secret.objects.filter(account_id=account_id, name=name).first()
    return sealing.unseal_row(secret).decode() if secret else None


def delete_secret(*, account_id: int, name: str) -> None:
    Secret.objects.filter(account_id=account_id, name=name).delete()
