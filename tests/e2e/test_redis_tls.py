"""Both of our Redis clients, Celery's and our own, against a Redis that speaks only TLS."""

import pytest
from kombu import Connection
from kombu.exceptions import OperationalError
from redis import RedisError

from config.celery import broker_url
from tests.support.certificates import localhost_certificate
from tests.support.servers import running
from tests.support.waiting import accepts, free_port
from zapcore.launcher import conda
from zapcore.launcher.processes import Program
from zapcore.runtime import redis


@pytest.fixture(scope="module")
def urls(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("redis"), free_port()
    localhost_certificate(folder)
    pem = folder / "server.pem"
    options = f"--port 0 --bind 127.0.0.1 --tls-auth-clients no --tls-port {port}".split()
    program = conda.fetch("redis-server", "8") / "redis-server"
    command = [program, *options, "--tls-cert-file", pem, "--tls-key-file", pem, "--save", ""]
    with running(Program("redis", command, cwd=folder), lambda: accepts(port), folder / "log"):
        yield {
            "trusted": f"rediss://localhost:{port}/1?ssl_ca_certs={pem}",
            "unchecked": f"rediss://localhost:{port}/1?ssl_cert_reqs=none",
            "unknown authority": f"rediss://localhost:{port}/1",
            "another name": f"rediss://127.0.0.1:{port}/1?ssl_ca_certs={pem}",
        }


def ping_as_celery(settings):
    with Connection(broker_url(settings.REDIS_URL)) as connection:
        return connection.ensure_connection(max_retries=0).default_channel.client.ping()


def ping_as_ourselves(_):
    with redis.client.__wrapped__() as client:
        return client.ping()


@pytest.mark.parametrize("ping", [ping_as_celery, ping_as_ourselves])
def test_a_client_checks_the_certificate_and_its_name(urls, settings, ping):
    for case in ("trusted", "unchecked"):
        settings.REDIS_URL = urls[case]
        assert ping(settings)
    for case in ("unknown authority", "another name"):
        settings.REDIS_URL = urls[case]
        with pytest.raises((RedisError, OperationalError), match="CERTIFICATE_VERIFY_FAILED"):
            ping(settings)


@pytest.mark.slow
def test_a_stack_runs_on_it(urls, own_stack):
    own_stack.env["REDIS_URL"] = urls["unknown authority"]
    assert "CERTIFICATE_VERIFY_FAILED" in own_stack.run("up", "--port=0", check=False).stderr

    own_stack.env["REDIS_URL"] = urls["trusted"]
    client = own_stack.start().first_account()
    zap = client.start_zap({"steps": [{"id": "nap", "delay": {"for": "3s"}}]})  # a sweep ends it
    client.post(zap["hook_url"], json={}).raise_for_status()
    assert client.finished_runs(zap)[0]["status"] == "completed"
    assert "insecure" not in own_stack.output()
