from contextlib import ExitStack

import pytest
from redis import ConnectionError, Redis

from config.broker import Connection
from config.celery import broker_url
from tests.support.redis_pair import RedisPair, running_redis
from tests.support.waiting import free_port
from zapcore.errors import Invalid
from zapcore.runtime import redis as our_redis
from zapcore.runtime.primary_redis import _sentinels_of, plain_url


def test_one_refusal_moves_every_connection_to_the_new_primary(tmp_path, settings):
    with RedisPair(tmp_path) as pair:
        settings.REDIS_URL = pair.url
        client = our_redis.client.__wrapped__()
        pool = client.connection_pool
        for connection in [pool.get_connection() for _ in range(5)]:
            pool.release(connection)
        pair.fail_over()
        with pytest.raises(ConnectionError, match="not a working primary"):
            client.register_script("return redis.call('INCR', 'n')")()
        for connection in [pool.get_connection() for _ in range(5)]:
            connection.send_command("INCR", "n")
            connection.read_response()
        assert pair.primary.get("n") == b"5"


def test_the_latest_view_of_a_majority_of_sentinels_wins(tmp_path, settings):
    with ExitStack() as servers:
        options = ["--save", "", "--requirepass", "p@ss/,"]
        old, new = (servers.enter_context(running_redis(tmp_path, *options)) for _ in range(2))
        hosts = [f"127.0.0.1:{free_port()}"]  # one is down
        for epoch, port in enumerate([old, new]):
            config = tmp_path / f"sentinel{epoch}.conf"
            config.write_text(
                f"requirepass watch\nsentinel monitor zaps 127.0.0.1 {port} 2\n"
                f"sentinel config-epoch zaps {epoch}\n"
            )
            sentinel = servers.enter_context(running_redis(tmp_path, config, "--sentinel"))
            hosts.append(f"127.0.0.1:{sentinel}")
        url = f"redis+sentinel://:p%40ss%2F%2C@{','.join(hosts)}/zaps/3?sentinel_password=watch"
        settings.REDIS_URL = url
        our_redis.client.__wrapped__().incr("n")
        with Connection(broker_url(url)).Pool(1).acquire() as celerys:
            celerys.default_channel.client.incr("n")
        assert Redis("127.0.0.1", new, 3, "p@ss/,").get("n") == b"2"

        # The one that is replaced goes on taking writes, as if it were cut off from the Sentinels.
        ours = our_redis.client.__wrapped__()
        with Connection(broker_url(url)).Pool(1).acquire() as celerys:
            clients = [ours, celerys.default_channel.client]
            assert [client.incr("n") for client in clients] == [3, 4]
            for host in hosts[1:]:
                with Redis.from_url(f"redis://:watch@{host}", protocol=2) as sentinel:
                    sentinel.sentinel_remove("zaps")
                    sentinel.sentinel_monitor("zaps", "127.0.0.1", old, 2)
            _sentinels_of(url)._recheck_at = 0
            for client in clients:
                with pytest.raises(ConnectionError, match="named another primary"):
                    client.incr("n")
            assert [client.incr("n") for client in clients] == [1, 2]

        settings.REDIS_URL = url.replace("/zaps/", "/other/")
        with pytest.raises(ConnectionError, match="No Sentinel names a primary for other"):
            our_redis.client.__wrapped__().ping()


@pytest.mark.parametrize("rest", ["a:26379", "/name", "a:port/name", ":se/cret@a/name"])
def test_a_wrong_sentinel_url_is_refused_without_being_shown(rest):
    with pytest.raises(Invalid, match="Expected a URL like"):
        plain_url(f"redis+sentinel://{rest}")


@pytest.mark.parametrize("url", ["redis://host/0", "redis+sentinel://host/name"])
def test_a_mistyped_option_is_named_without_its_value(settings, url):
    settings.REDIS_URL = f"{url}?sentinel_pasword=hunter2"
    with pytest.raises(Invalid, match=r"REDIS_URL: There is no option 'sentinel_pasword'\.$"):
        our_redis.client.__wrapped__()
