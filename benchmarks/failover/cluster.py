"""Three hosts with Patroni and PgBouncer, three with Redis and a Sentinel, and one etcd."""

import json
import os
import signal
import sys
from base64 import b64decode, b64encode
from contextlib import suppress
from dataclasses import replace

import requests
from redis import Redis, RedisError

from benchmarks.failover.hosts import ARBITER, AS_A_MACHINE, NETWORK, Host, make_bridge
from tests.support.cluster import Cluster
from tests.support.pgbouncer import pgbouncer
from tests.support.waiting import eventually
from zapcore.launcher import conda
from zapcore.launcher.postgres import find_programs
from zapcore.launcher.processes import Program
from zapcore.runtime.primary_redis import Sentinels

SERVERS = ("redis", "postgres")
SETTLING_SECONDS = 300
# The shortest lease that Patroni allows. Its default is 30 s. A quorum promotes the replica that
# is furthest on, so no commit has to wait for the other to be rewound.
PATRONI = {"ttl": 20, "loop_wait": 2, "retry_timeout": 9, "synchronous_mode": "quorum"}
PGBOUNCER = {"pool_mode": "transaction", "server_login_retry": 1}


def find_servers():
    """Fetched if need be, so call it first while there is a network."""
    return {
        "etcd": conda.fetch("etcd", "3") / "etcd",
        "redis": conda.fetch("redis-server", "8") / "redis-server",
        "postgres": find_programs(None, None),
    }


class ReplicatedCluster(Cluster):
    def __init__(self, folder):
        # Else a busy machine would starve the heavy lane.
        super().__init__(folder, {"ZAPCORE_HEAVY_NICENESS": "1"})
        self._programs = find_servers()
        self.databases, self.redises = [], []

    def start_servers(self):
        make_bridge()
        self.databases += [Host(f"postgres{n}", 10 + n) for n in (1, 2, 3)]
        self.redises += [Host(f"redis{n}", 20 + n) for n in (1, 2, 3)]
        self._sentinels = Sentinels(self.redis_url())
        self._start_etcd()
        for host in self.databases:
            self._start_postgres(host)
        for host in self.redises:
            self._start_redis(host)
        for server in SERVERS:
            self.wait_for_spares(server)

    def host(self, name, address=None):
        return super().host(name, DATABASE_URL=self._url(6432), REDIS_URL=self.redis_url())

    def database_url(self, address=None):
        return self._url(5432) + "?target_session_attrs=primary"

    def redis_url(self, address=None):
        sentinels = ",".join(host.address for host in self.redises)
        return f"redis+sentinel://:{self._password}@{sentinels}/zapcore"

    def primary_database(self):
        """The one that holds etcd's lock, if there is one."""
        key = b64encode(b"/service/zapcore/leader").decode()
        found = requests.post(f"http://{ARBITER}:2379/v3/kv/range", json={"key": key}, timeout=60)
        holders = [b64decode(each["value"]).decode() for each in found.json().get("kvs", ())]
        return next((host for host in self.databases if host.name in holders), None)

    def primary_redis(self):
        with suppress(RedisError):
            address, _ = self._sentinels.find_primary()
            return next(host for host in self.redises if host.address == address)

    def count_workers(self):
        with Redis(self.primary_redis().address, password=self._password) as redis:
            return redis.zcard("queue:workers")

    def wait_for_spares(self, server):
        """Until that cluster has a primary, and could lose it."""

        def has_spares():
            with suppress(RedisError):
                return self._sentinels_agree() if server == "redis" else self._databases_agree()

        eventually(has_spares, SETTLING_SECONDS)

    def discard(self):
        for service in reversed(self.services):
            service.kill()
        for host in self.databases + self.redises:
            host.process.kill()
            host.process.wait()

    def _url(self, port):
        hosts = ",".join(f"{host.address}:{port}" for host in self.databases)
        return f"postgresql://zapcore:{self._password}@{hosts}/postgres"

    def _takes_work(self, address):
        return True  # `count_workers` shows it, as they share an address

    def _databases_that_are(self, role):
        found = []
        for host in self.databases:
            with suppress(requests.RequestException):
                if reply := requests.get(f"http://{host.address}:8008/{role}", timeout=5):
                    found.append(reply.json())
        return found

    def _databases_agree(self):
        primaries = self._databases_that_are("primary")
        followers = [it["state"] for each in primaries for it in each.get("replication", ())]
        assert (len(primaries), followers) == (1, ["streaming"] * 2)
        return len(self._databases_that_are("quorum")) == 2

    def _sentinels_agree(self):
        primary, _ = self._sentinels.find_primary()
        with Redis(primary, password=self._password) as redis:
            replicas = [it for it in redis.info("replication").values() if isinstance(it, dict)]
            assert [replica["state"] for replica in replicas] == ["online"] * 2
        for host in self.redises:
            with Redis(host.address, 26379, protocol=2) as sentinel:
                view = sentinel.sentinel_master("zapcore")
                assert (view["ip"], view["flags"]) == (primary, "master")
                # One that still has a replica down as a primary would demote it, were it promoted.
                roles = [it["role-reported"] for it in sentinel.sentinel_slaves("zapcore")]
                assert roles == ["slave"] * 2
                for others in (sentinel.sentinel_slaves, sentinel.sentinel_sentinels):
                    flags = [other["flags"] for other in others("zapcore")]
                    assert flags in (["slave"] * 2, ["sentinel"] * 2)
        return True

    def _start_etcd(self):
        options = {
            "data-dir": self._servers.path / "etcd",
            "listen-client-urls": f"http://{ARBITER}:2379",
            "advertise-client-urls": f"http://{ARBITER}:2379",
            "logger": "zap",
            "log-level": "error",
        }
        command = [self._programs["etcd"], *(f"--{key}={value}" for key, value in options.items())]
        self._run(self._servers.path, Program("etcd", command))

    def _start_postgres(self, host):
        (folder := self.folder / host.name).mkdir()
        login = {"username": "zapcore", "password": self._password}
        parameters = {"unix_socket_directories": "", "dynamic_shared_memory_type": "sysv"}
        parameters["wal_sender_timeout"] = "10s"  # a primary that is cut off waits that out to stop
        sources = [(kind, net) for kind in ("all", "replication") for net in (NETWORK, "samehost")]
        config = {
            "scope": "zapcore",
            "name": host.name,
            "restapi": dict.fromkeys(("listen", "connect_address"), f"{host.address}:8008"),
            "etcd3": {"host": f"{ARBITER}:2379"},
            "watchdog": {"mode": "off"},
            "bootstrap": {
                "dcs": PATRONI
                | {"synchronous_mode_strict": True, "postgresql": {"use_pg_rewind": True}},
                "initdb": ["data-checksums", "no-sync", {"locale": "C.UTF-8"}],
            },
            "postgresql": {
                **dict.fromkeys(("listen", "connect_address"), f"{host.address}:5432"),
                "data_dir": str(folder / "data"),
                "bin_dir": str(self._programs["postgres"]),
                "pgpass": str(folder / "pgpass"),
                "authentication": {"superuser": login, "replication": login},
                "parameters": parameters,
                "basebackup": {"checkpoint": "fast"},
                "remove_data_directory_on_rewind_failure": True,
                "pg_hba": [f"host {kind} all {net} scram-sha-256" for kind, net in sources],
            },
        }
        (folder / "patroni.yaml").write_text(json.dumps(config))
        command = [*AS_A_MACHINE, sys.executable, "-m", "patroni", folder / "patroni.yaml"]
        env = {"PATH": os.environ["PATH"], "HOME": str(folder)}
        host.server = self._run(folder, host.inside(Program("patroni", command, env, folder)))
        settings = PGBOUNCER | {"listen_addr": host.address}
        pooler = pgbouncer(folder, f"host={host.address}", self._password, **settings)
        self._run(folder, host.inside(replace(pooler, command=[*AS_A_MACHINE, *pooler.command])))

    def _start_redis(self, host):
        (folder := self.folder / host.name).mkdir()
        first = self.redises[0].address
        server = [
            *(f"{name} {self._password}" for name in ("requirepass", "masterauth")),
            *('save ""', "min-replicas-to-write 1", "repl-diskless-sync-delay 0"),
            *([f"replicaof {first} 6379"] if host.address != first else []),
        ]
        sentinel = [
            f"sentinel monitor zapcore {first} 6379 2",
            f"sentinel auth-pass zapcore {self._password}",
            "sentinel down-after-milliseconds zapcore 5000",
            "sentinel failover-timeout zapcore 10000",
        ]
        for name, lines, mode in (("sentinel", sentinel, ["--sentinel"]), ("redis", server, [])):
            (config := folder / f"{name}.conf").write_text("\n".join([*lines, "protected-mode no"]))
            program = Program(name, [self._programs["redis"], config, *mode], cwd=folder)
            host.server = self._run(folder, host.inside(program))

    def _run(self, folder, program):
        def launch():
            with (folder / f"{program.name}.log").open("ab") as log:
                return replace(program, stop_signal=signal.SIGKILL).start(log, log)

        return self._add(program.name, launch)
