import psycopg
import pytest

from tests.support.servers import running
from zapcore.errors import Unavailable
from zapcore.launcher import backup, conda, postgres
from zapcore.launcher.home import Home


def test_a_data_folder_stays_on_its_major_version(tmp_path, monkeypatch):
    def fetch(package, version):
        raise Unavailable(f"{package} {version}")

    monkeypatch.setattr(conda, "fetch", fetch)
    home = Home(tmp_path)
    home.postgres_folder.mkdir()
    (home.postgres_folder / "PG_VERSION").write_text("99\n")

    with pytest.raises(Unavailable, match="postgresql 99"):
        postgres.prepare_postgres(home)


def test_a_new_data_folder_is_as_new_as_the_backup(tmp_path, monkeypatch):
    monkeypatch.setattr(conda, "fetch", lambda package, version: f"{package} {version}")
    (dump := tmp_path / "dump").write_bytes(b"PGDMP\1\x10\0\0\x08\0\0\0postgres\0\4\0\0\00099.2")
    assert postgres.find_programs(None, None, backup.major_of(dump)) == "postgresql 99"


def test_a_folder_of_other_files_is_left_alone(tmp_path):
    home = Home(tmp_path)
    home.postgres_folder.mkdir()
    (home.postgres_folder / "notes.txt").write_text("mine")

    with pytest.raises(Unavailable, match="not a PostgreSQL data folder"):
        postgres.prepare_postgres(home)
    assert (home.postgres_folder / "notes.txt").read_text() == "mine"


@pytest.mark.slow
def test_a_machine_without_postgresql_fetches_one(tmp_path, monkeypatch):
    monkeypatch.setattr(postgres, "_installed_versions", lambda user: [])
    home = Home(tmp_path)
    server = postgres.prepare_postgres(home)

    with (
        running(server, lambda: postgres.postgres_is_ready(home), tmp_path / "log"),
        psycopg.connect(home.embedded_database_url()) as connection,
    ):
        assert connection.info.server_version // 10_000 == postgres.FETCHED_MAJOR


@pytest.mark.slow
def test_the_server_prints_no_row_and_no_statement(tmp_path):
    home, log = Home(tmp_path), tmp_path / "log"
    with (
        running(postgres.prepare_postgres(home), lambda: postgres.postgres_is_ready(home), log),
        psycopg.connect(home.embedded_database_url(), autocommit=True) as connection,
    ):
        connection.execute("CREATE TABLE t (a text UNIQUE)")
        for statement in (
            "INSERT INTO t VALUES ('private'), ('private')",
            "SELECT 'private'::int",
            "SELECT 'private', pg_terminate_backend(pg_backend_pid()), pg_sleep(5)",
        ):
            with pytest.raises(psycopg.Error):
                connection.execute(statement)
    assert "FATAL" in log.read_text() and "private" not in log.read_text()
