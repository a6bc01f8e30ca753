import h11
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.zapcore.net.http.test_client import OK, call
from zapcore.net.errors import CallRefused
from zapcore.net.http import parse_address


@pytest.fixture
def wire(serve):
    """The bytes that a server gets."""
    server = serve(OK, keep_open=True)

    def send(url="http://{}", method="GET", headers=None, body=None):
        call(url.replace("{}", f"127.0.0.1:{server.port}", 1), method, headers, body)
        return server.requests[-1]

    return send


@pytest.mark.parametrize(
    ("url", "target", "host"),
    [
        (" HTTP://A.example:80?q=1#part\n", "/?q=1", "a.example"),
        ("https://bücher.example/ü ber?q=é", "/%C3%BC%20ber?q=%C3%A9", "xn--bcher-kva.example"),
        ("http://a.example:81/50%/a%2Fb?x[]=@", "/50%25/a%2Fb?x[]=@", "a.example:81"),
        ("http://[::1]:81/a\r\nX: 1", "/a%0D%0AX:%201", "[::1]:81"),
    ],
)
def test_urls_are_sent_as_a_browser_would(wire, url, target, host):
    address = parse_address(url)
    assert (address.target, address.origin.authority) == (target, host)
    assert wire("http://{}" + target).startswith(f"GET {target} HTTP/1.1\r\n".encode())


@pytest.mark.parametrize(
    "url",
    [
        *("", "a.example", "ftp://a.example", "http://", "http://a b/", "http://a.example:99999"),
        *("http://a.example\\@b.example/", "http://a..example", "http://a.example/\ud800"),
    ],
)
def test_a_bad_url_is_refused(url):
    with pytest.raises(CallRefused, match="URL"):
        parse_address(url)


def test_a_login_in_the_url_becomes_basic_auth(wire):
    assert b"Authorization: Basic dTpwQHNz\r\n" in wire("http://u:p%40ss@{}")


@pytest.mark.parametrize(
    "headers", [{"X": "a\r\nY: b"}, {"X": "a\0"}, {"X: y": "a"}, {"": "a"}, {"Host": "b.example"}]
)
def test_a_header_that_could_change_the_request_is_refused(wire, headers):
    with pytest.raises(CallRefused, match="header"):
        wire(headers=headers)


def test_framing_headers_are_ours_and_others_replace_the_defaults(wire):
    given = {"content-length": "99", "Transfer-Encoding": "chunked", "user-agent": "mine"}
    sent = wire(method="POST", headers=given, body=b"hello").lower()
    assert sent.endswith(b"content-length: 5\r\n\r\nhello")
    assert not any(part in sent for part in (b": 99", b"chunked", b"zapcore"))


@pytest.mark.parametrize("method", ["GET", "DELETE", "POST", "PURGE"])
def test_a_request_holds_nothing_of_the_one_before(wire, method):
    first = wire(method=method)
    wire(method="HEAD"), wire(method="PUT", headers={"X": "1"}, body=b"data")
    assert wire(method=method) == first
    assert (b"Content-Length: 0" in first) == (method == "POST")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(st.text(), st.text(), st.binary())
def test_any_input_gives_one_request_or_a_refusal(wire, path, value, body):
    try:
        sent = wire("http://{}/" + path, "POST", {"X": value}, body)
    except CallRefused:
        return
    parser = h11.Connection(h11.SERVER)
    parser.receive_data(sent)
    names = {name.decode() for name, _ in parser.next_event().headers}
    assert names == {"host", "accept-encoding", "user-agent", "accept", "x", "content-length"}
    assert parser.trailing_data[0] == body
