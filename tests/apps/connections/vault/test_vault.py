import base64
import os
import stat
from datetime import timedelta
from io import StringIO

import gevent
import hvac
import pytest
from django.core.management import CommandError, call_command
from django.db import IntegrityError
from django.utils import timezone
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from apps.connections.models import AccountKey, Secret
from apps.connections.vault import keys, master_keys
from apps.connections.vault.master_keys import VaultError
from apps.connections.vault.rotation import rotate_keys
from apps.connections.vault.sealing import key_id_of, seal_for, unseal_row
from apps.connections.vault.secrets import delete_secret, get_secret, put_secret
from config import commands
from tests.factories import AccountFactory
from zapcore.runtime.db import borrowed_connection


@pytest.fixture(autouse=True)
def key_file(settings, tmp_path):
    settings.ZAPCORE_HOME = tmp_path
    return tmp_path / "master.key"


@pytest.fixture
def account_id(db):
    return AccountFactory().pk


def new_master():
    return base64.b64encode(os.urandom(32)).decode()


def read_in_new_process(account_id, name="hook"):
    keys.cipher.cache_clear()
    return get_secret(account_id=account_id, name=name)


def rotate(*args):
    call_command("rotate_keys", *args, stdout=(out := StringIO()))
    return out.getvalue()


@hypothesis_settings(max_examples=25)
@given(plaintext=st.binary(max_size=200), flipped=st.integers(min_value=0))
@pytest.mark.django_db
def test_a_value_comes_back_whole_or_not_at_all(plaintext, flipped):
    row = Secret(account=AccountFactory(), name="a")
    row.sealed = sealed = bytearray(seal_for(row, plaintext))
    assert unseal_row(row) == plaintext
    cut_short = sealed[: flipped % len(sealed)]
    sealed[flipped % len(sealed)] ^= 1
    for row.sealed in (cut_short, sealed):
        with pytest.raises(VaultError):
            unseal_row(row)


def test_a_value_is_useless_in_another_row_or_account(account_id):
    other = AccountFactory().pk
    sealed = seal_for(Secret(account_id=account_id, name="a"), b"x")
    assert key_id_of(sealed) != key_id_of(seal_for(Secret(account_id=other, name="a"), b"x"))
    for whose, name in (account_id, "b"), (other, "a"):
        with pytest.raises(VaultError):
            unseal_row(Secret(account_id=whose, name=name, sealed=sealed))


def test_a_named_secret_is_replaced_and_deleted(account_id):
    put_secret(account_id=account_id, name="hook", value="first")
    put_secret(account_id=account_id, name="hook", value="sécond\0")
    assert get_secret(account_id=account_id, name="hook") == "sécond\0"
    assert b"cond" not in bytes(Secret.objects.get().sealed)
    delete_secret(account_id=account_id, name="hook")
    assert get_secret(account_id=account_id, name="hook") is None


def test_an_account_has_one_current_key(account_id):
    put_secret(account_id=account_id, name="hook", value="x")
    with pytest.raises(IntegrityError, match="one_current_key_per_account"):
        keys.new_key(account_id, master_keys.current_key()).save()


def test_processes_that_start_together_make_one_private_home_key(key_file):
    names = gevent.get_hub().threadpool.map(lambda _: master_keys.current_key().name, range(10))
    assert len(set(names)) == len(key_file.read_text().split()) == 1
    assert stat.S_IMODE(key_file.stat().st_mode) == 0o600


def test_a_lost_home_key_is_an_error_and_is_not_replaced(account_id, key_file):
    put_secret(account_id=account_id, name="hook", value="x")
    key_file.unlink()
    with pytest.raises(VaultError, match="missing or has been replaced"):
        read_in_new_process(account_id)
    with pytest.raises(VaultError, match="missing or has been replaced"):
        put_secret(account_id=AccountFactory().pk, name="hook", value="y")
    with pytest.raises(CommandError, match="missing or has been replaced"):
        rotate("--master")
    assert not key_file.exists()


@pytest.mark.parametrize(
    ("wrong", "message"), [(new_master(), "has been replaced"), ("hunter2", "32 bytes in base64")]
)
def test_a_wrong_environment_key_neither_reads_nor_writes(account_id, monkeypatch, wrong, message):
    monkeypatch.setenv("ZAPCORE_MASTER_KEY", new_master())
    put_secret(account_id=account_id, name="hook", value="x")
    monkeypatch.setenv("ZAPCORE_MASTER_KEY", wrong)
    with pytest.raises(VaultError, match=message) as error:
        read_in_new_process(account_id)
    assert wrong not in str(error.value)
    with pytest.raises(VaultError, match=message):
        put_secret(account_id=AccountFactory().pk, name="hook", value="y")


def test_starting_with_a_wrong_key_says_so(account_id, key_file, capsys):
    put_secret(account_id=account_id, name="hook", value="x")
    commands._report_missing_keys()
    assert capsys.readouterr().err == ""
    key_file.write_text(new_master())
    commands._report_missing_keys()
    assert "missing or has been replaced" in capsys.readouterr().err


def test_the_environment_key_changes_in_the_documented_steps(account_id, monkeypatch, key_file):
    old, new = new_master(), new_master()
    monkeypatch.setenv("ZAPCORE_MASTER_KEY", f"{old},{new}")
    put_secret(account_id=account_id, name="hook", value="x")
    monkeypatch.setenv("ZAPCORE_MASTER_KEY", f"{new}, {old}\n")
    with pytest.raises(CommandError, match="rotate without --master"):
        rotate("--master")
    assert "Secrets re-encrypted: 1." in rotate()
    for listed in f"{old},{new}", new:
        monkeypatch.setenv("ZAPCORE_MASTER_KEY", listed)
        assert read_in_new_process(account_id) == "x"
    assert not key_file.exists()


def test_after_a_master_rotation_the_old_home_key_is_not_needed(account_id, key_file):
    put_secret(account_id=account_id, name="hook", value="x")
    old = key_file.read_text().strip()
    rotate("--master")
    new, kept = key_file.read_text().split()
    assert kept == old != new
    key_file.write_text(new)
    assert read_in_new_process(account_id) == "x"


def test_a_value_sealed_just_before_a_rotation_survives_the_next(account_id):
    put_secret(account_id=account_id, name="hook", value="x")
    late = seal_for(Secret(account_id=account_id, name="late"), b"y")
    assert rotate_keys(new_master=False, now=timezone.now()).deleted_keys == 0
    Secret.objects.create(account_id=account_id, name="late", sealed=late)
    assert read_in_new_process(account_id, "late") == "y"
    rotate_keys(new_master=False, now=timezone.now() + timedelta(hours=2))
    assert not AccountKey.objects.filter(id=key_id_of(late)).exists()
    assert read_in_new_process(account_id, "late") == "y"


def test_writers_lose_nothing_while_keys_rotate(transactional_db):
    account_id = AccountFactory().pk

    def write(name):
        with borrowed_connection():
            for count in range(8):
                put_secret(account_id=account_id, name=name, value=str(count))
                assert read_in_new_process(account_id, name) == str(count)

    writers = [gevent.spawn(write, f"secret {number}") for number in range(4)]
    while not all(writer.ready() for writer in writers):
        rotate_keys(new_master=True, now=timezone.now())
    gevent.joinall(writers, raise_error=True)
    assert {read_in_new_process(account_id, f"secret {number}") for number in range(4)} == {"7"}


def test_hashicorp_vault_takes_over_from_the_home_key(account_id, vault, monkeypatch, key_file):
    put_secret(account_id=account_id, name="hook", value="x")
    server = hvac.Client(vault.url, vault.token)
    server.sys.enable_secrets_engine("transit", path="zapcore-keys")
    server.secrets.transit.create_key("master", mount_point="zapcore-keys")
    monkeypatch.setenv("ZAPCORE_TRANSIT_KEY", "zapcore-keys/master")
    monkeypatch.setenv("VAULT_ADDR", vault.url)
    monkeypatch.setenv("VAULT_TOKEN", vault.token)
    rotate()
    key_file.unlink()
    assert read_in_new_process(account_id) == "x"

    rotate("--master")
    server.secrets.transit.update_key_configuration(
        "master", min_decryption_version=2, mount_point="zapcore-keys"
    )
    assert {bytes(key.wrapped)[:9] for key in AccountKey.objects.all()} == {b"vault:v2:"}
    assert read_in_new_process(account_id) == "x"

    monkeypatch.setenv("VAULT_TOKEN", "expired")
    assert get_secret(account_id=account_id, name="hook") == "x"
    with pytest.raises(VaultError, match=r"HashiCorp Vault could not .* \(Forbidden\)"):
        read_in_new_process(account_id)
    assert not key_file.exists()
