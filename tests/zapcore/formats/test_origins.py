import pytest

from zapcore.formats.origins import Reach, reach_of


@pytest.mark.parametrize(
    ("reach", "hosts"),
    [
        (Reach.MACHINE, ["localhost:8000", "127.0.0.1", "[::1]", "0.0.0.0"]),
        (Reach.NETWORK, ["10.1.2.3", "100.64.0.1", "zapcore", "nas.local"]),
        (Reach.INTERNET, ["zaps.example.com", "notlocalhost.io"]),
    ],
)
def test_reach_is_read_from_the_host(reach, hosts):
    assert {reach_of(f"http://{host}/") for host in hosts} == {reach}
