"""The http app against a real server on loopback."""

import json
import time
from email.utils import formatdate

import pytest

from tests.support.mock_api import Answer, MockApi
from zapcore.formats.bodies import parse_body
from zapcore.formats.files import File
from zapcore.mappings import MappingError
from zapcore.outcomes import Fail, Interrupted, Retry, Throttled

AWKWARD = 'a "b" \\ <c> & d\n=é'
PDF = b"%PDF-1.7\r\n\xff\x00"


@pytest.fixture
def send(user, mock_api):
    """Performs a step against the server, and gives what arrived."""

    def send(input, trigger=None, **options):
        user.step("request", {"url": mock_api.on("*", "/"), **input}, trigger, **options)
        return mock_api.calls[-1]

    return send


@pytest.fixture
def get(user, mock_api):
    return lambda *answers, **input: user.step(
        "request", {"url": mock_api.on("GET", "/a.pdf", *answers), **input}
    )


def test_a_large_integer_keeps_its_digits(send):
    call = send({"json": {"id": "{{trigger.id}}"}}, {"id": 9007199254740993})
    assert (call.method, call.body) == ("POST", b'{"id":9007199254740993}')


def test_a_mapped_object_is_sent_as_an_object(send):
    assert send({"json": "{{trigger.obj}}"}, {"obj": {"a": 1}}).json == {"a": 1}


def test_a_list_in_a_form_is_sent_as_pairs(send):
    assert send({"form": {"ev": "{{trigger.ev}}"}}, {"ev": ["a", "b"]}).body == b"ev=a&ev=b"


def test_a_missing_mapping_does_not_change_the_method(send):
    assert send({"body": "{{trigger.absent | default(null)}}"}, {}).method == "POST"
    with pytest.raises(MappingError, match="method"):
        send({"method": "{{trigger.absent}}"}, {})


def test_a_text_body_is_sent_exactly(send):
    assert send({"method": "POST", "body": "hello"}).body == b"hello"


@pytest.mark.parametrize(
    ("content_type", "body"),
    [
        ("application/json", '{"m": "{{trigger.x}}"}'),
        ("application/x-www-form-urlencoded", "m={{trigger.x}}"),
        ("application/xml", "<m>{{trigger.x}}</m>"),
        ("text/xml; charset=latin-1", "<m>{{trigger.x}}</m>"),
    ],
)
def test_a_raw_body_is_escaped_for_its_content_type(send, content_type, body):
    call = send({"headers": {"content-type": content_type}, "body": body}, {"x": AWKWARD})
    assert parse_body(call.body, call.headers["Content-Type"]).value == {"m": AWKWARD}


@pytest.mark.parametrize("content_type", ["text/html", "{{trigger.type}}"])
def test_a_body_that_is_one_mapping_is_relayed_unchanged(send, content_type):
    headers = {"Content-Type": content_type, "X-Absent": "{{trigger.absent}}"}
    call = send({"headers": headers, "body": "{{trigger.x}}"}, {"x": AWKWARD, "type": "text/html"})
    assert (call.body, call.headers["Content-Type"]) == (AWKWARD.encode(), "text/html")
    assert "X-Absent" not in call.headers


def test_mapped_text_stays_text_in_the_query_and_headers(send):
    input = {
        "query": {"q": "{{trigger.x}}", "no": None},
        "headers": {"X-A": "{{trigger.h}}", "X-N": 1},
    }
    call = send(input, {"x": AWKWARD, "h": "a\r\nX-B: b"})
    assert call.query == {"q": AWKWARD}
    assert (call.headers["X-A"], call.headers["X-N"]) == ("a X-B: b", "1")


def test_the_idempotency_key_and_the_chain_are_sent(send):
    headers = send({}, lineage=("z1", "z2")).headers
    assert (headers["Idempotency-Key"], headers["Zapcore-Chain"]) == ("key", "z1,z2")
    assert send({"headers": {"idempotency-key": "mine"}}).headers["Idempotency-Key"] == "mine"


def test_a_binary_reply_reaches_the_next_app_byte_for_byte(get, send):
    file = get(Answer(body=PDF, headers={"Content-Type": "application/pdf"})).output["body"]
    assert (file["name"], file["size"]) == ("a.pdf", len(PDF))
    whole = send({"method": "PUT", "body": "{{trigger}}"}, file)
    assert (whole.body, whole.headers["Content-Type"]) == (PDF, "application/pdf")
    call = send({"multipart": {"doc": "{{trigger}}", "note": AWKWARD}}, file)
    value, [received] = parse_body(call.body, call.headers["Content-Type"])
    assert (received.name, received.content, value["note"]) == ("a.pdf", PDF, AWKWARD)


@pytest.mark.parametrize(
    ("disposition", "name"),
    [
        ('attachment; filename="../q1.pdf"', "q1.pdf"),
        ("attachment; filename*=UTF-8''caf%C3%A9.pdf", "café.pdf"),
        ("attachment; filename*=idna''%ff", "a.pdf"),
    ],
)
def test_a_file_takes_the_name_that_the_reply_gives_it(get, disposition, name):
    headers = {"Content-Type": "application/pdf", "Content-Disposition": disposition}
    assert get(Answer(body=PDF, headers=headers)).output["body"]["name"] == name


def test_a_file_in_a_form_is_refused(user, mock_api):
    file = user.files.save(File("a.pdf", "application/pdf", PDF))
    outcome = user.step("request", {"url": mock_api.url, "form": {"doc": "{{trigger}}"}}, file)
    assert outcome.message.startswith("The file a.pdf is not text")
    assert mock_api.calls == []


@pytest.mark.parametrize("content", [b"Zo\xc3\xab\r\n", b"\xef\xbb\xbfa", b"[1]", b""])
def test_a_text_attachment_is_sent_on_as_a_file(get, send, content):
    headers = {
        "Content-Type": "text/plain",
        "Content-Disposition": "Attachment; filename=notes.txt",
    }
    file = get(Answer(body=content, headers=headers)).output["body"]
    call = send({"multipart": {"doc": "{{trigger}}"}}, file)
    [received] = parse_body(call.body, call.headers["content-type"]).files
    assert (received.name, received.content) == ("notes.txt", content)


def test_a_text_file_in_a_form_gives_its_text(user, send):
    file = user.files.save(File("a.txt", "text/plain", b"a b"))
    assert send({"form": {"doc": "{{trigger}}"}}, file).body == b"doc=a+b"


def test_json_that_is_marked_as_an_attachment_is_still_data(get):
    headers = {"Content-Type": "application/json", "Content-Disposition": "attachment"}
    assert get(Answer(body=b'{"id": 1}', headers=headers)).output["body"] == {"id": 1}


def test_json_served_as_plain_text_is_unchanged(get):
    served = Answer(body='{"w": "üçü"}'.encode(), headers={"Content-Type": "text/plain"})
    assert get(served).output["body"] == {"w": "üçü"}


def test_bytes_with_no_charset_are_kept(get, user):
    output = get(Answer(body=b"caf\xe9", headers={"Content-Type": "text/plain"})).output
    assert user.files.read(json.loads(json.dumps(output))["body"]).content == b"caf\xe9"


def test_a_50_mb_reply_names_the_limit(get):
    outcome = get(Answer(body=bytes(50 << 20)))
    assert isinstance(outcome, Fail)
    assert "ZAPCORE_MAX_REPLY_BYTES" in outcome.message


@pytest.mark.parametrize(
    ("status", "kind", "uncertain"),
    [
        (400, Fail, None),
        (401, Fail, None),
        (408, Retry, False),
        (429, Retry, False),
        (500, Retry, True),
        (503, Retry, False),
    ],
)
def test_statuses(get, status, kind, uncertain):
    outcome = get(Answer(status, body=b"Because.\x00\n" + b"x" * 5000))
    assert (type(outcome), getattr(outcome, "uncertain", None)) == (kind, uncertain)
    assert f"answered {status} " in outcome.message
    assert "Because. xxx" in outcome.message
    assert len(outcome.message) < 300


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_is_a_wait(get, as_date):
    until = time.time() + 600
    outcome = get(
        Answer(429, headers={"Retry-After": formatdate(until, usegmt=True) if as_date else 600})
    )
    assert isinstance(outcome, Throttled)
    assert outcome.until == pytest.approx(until, abs=30)


@pytest.mark.parametrize(
    ("paginate", "answers", "queries"),
    [
        (
            "link",
            [Answer(json=[1, 2], headers={"Link": '<?p=2>; rel="next"'}), [3]],
            ["n=2", "p=2"],
        ),
        ("page", [[1, 2], [3], []], ["n=2&page=1", "n=2&page=2", "n=2&page=3", "n=2&page=0"]),
        (
            {"by": "offset", "param": "skip"},
            [[1, 2], [3], []],
            ["n=2&skip=0", "n=2&skip=2", "n=2&skip=3"],
        ),
        (
            {"by": "cursor", "next": "next", "items": "data"},
            [{"data": [1, 2], "next": "a"}, {"data": [], "next": "b"}, {"data": [3], "next": ""}],
            ["n=2", "n=2&cursor=a", "n=2&cursor=b"],
        ),
        (
            {"next": "more", "items": "data"},
            [{"data": [1, 2], "more": "?p=2"}, {"data": [3]}],
            ["n=2", "p=2"],
        ),
    ],
)
def test_paging(get, mock_api, paginate, answers, queries):
    assert get(*answers, query={"n": 2}, paginate=paginate).output["items"] == [1, 2, 3]
    assert [call.query_string for call in mock_api.calls] == queries
    assert len({call.headers["Idempotency-Key"] for call in mock_api.calls}) == len(queries)


def test_reaching_max_pages_fails(get):
    outcome = get([1], [2], [3], paginate={"by": "page", "max_pages": 3})
    assert outcome == Fail("The list goes on past 3 pages, which is its max_pages.")


def test_a_malformed_next_link_fails(get):
    outcome = get(Answer(json=[1], headers={"Link": "<http://[>; rel=next"}), paginate=True)
    assert outcome == Fail("The link to the next page is not a URL.")


def test_a_next_link_to_another_origin_gets_no_secret_header(get):
    other = MockApi()
    try:
        first = Answer(json=[1], headers={"Link": f"<{other.on('GET', '/2', [2])}>; rel=next"})
        outcome = get(first, paginate=True, headers={"X-Api-Key": "k"})
    finally:
        other.close()
    assert outcome.output["items"] == [1, 2]
    assert "X-Api-Key" not in other.calls[0].headers


def test_a_poll_knows_an_unchanged_list_by_etag_or_by_its_bytes(user, mock_api):
    tagged = Answer(json=[{"id": 1}], headers={"ETag": '"v 1"'})
    url = mock_api.on("GET", "/", tagged, Answer(304), [{"id": 1}], [{"id": "2"}, {"id": 1}])
    source = user.source("poll", url=url)
    etag = source.fetch(user.caller()).etag
    pages = [source.fetch(user.caller(), etag=etag) for _ in range(3)]
    assert [(page.unchanged, page.keys) for page in pages] == [
        (True, []),
        (True, []),
        (False, ["2", "1"]),
    ]
    assert mock_api.calls[1].headers["If-None-Match"] == '"v 1"'


def test_a_list_that_grows_at_its_end_is_always_read(user, mock_api):
    source = user.source("poll", url=mock_api.on("GET", "/", [{"id": 1}]), order="oldest_first")
    assert source.fetch(user.caller(), etag=source.fetch(user.caller()).etag).keys == ["1"]


@pytest.mark.parametrize(
    ("served", "items", "words"),
    [
        ({"data": []}, "$", "It has one at 'data'"),
        ({"data": []}, "rows", "no list at 'rows'"),
        ({"data": []}, "rows[*]", "no list at 'rows'"),
        (Answer(body=b"<html>"), "$[*]", "not JSON"),
        (Answer(body=b'[{"id": 1}, {"i'), "$", "not JSON"),
    ],
)
def test_a_reply_with_no_list_is_an_error_and_not_an_empty_list(
    user, mock_api, served, items, words
):
    with pytest.raises(Interrupted, match=words):
        user.source("poll", url=mock_api.on("GET", "/", served), items=items).fetch(user.caller())


@pytest.mark.parametrize(
    ("content_type", "value", "sent"),
    [
        ("application/x-www-form-urlencoded", {"a": [1, "é"]}, b"a=1&a=%C3%A9"),
        ("application/x-ndjson", [{"a": 1}, {"a": 2}], b'{"a":1}\n{"a":2}\n'),
        ("text/csv", [{"a": 1}], None),
        ("application/xml", {"a": 1}, None),
    ],
)
def test_a_list_or_object_is_not_sent_as_json_under_another_type(
    user, mock_api, content_type, value, sent
):
    input = {"url": mock_api.on("*", "/"), "headers": {"Content-Type": content_type}}
    outcome = user.step("request", input | {"body": "{{trigger}}"}, value)
    assert [call.body for call in mock_api.calls] == ([sent] if sent else [])
    assert isinstance(outcome, Fail) == (sent is None)


def test_xml_reads_back_the_same_from_an_attribute_in_the_declared_encoding(send):
    body = '<?xml version="1.0" encoding="ISO-8859-1"?><r a="{{trigger.x}}"/>'
    call = send({"headers": {"Content-Type": "text/xml"}, "body": body}, {"x": "é😀\n\t."})
    assert parse_body(call.body, "text/xml").value == {"r": {"@a": "é😀\n\t."}}


def test_a_quote_in_a_file_name_survives_multipart(send, user):
    file = user.files.save(File('5" nail.pdf', "application/pdf", PDF))
    call = send({"multipart": {"f": "{{trigger}}"}}, file)
    assert parse_body(call.body, call.headers["Content-Type"]).value["f"]["name"] == file["name"]


@pytest.mark.parametrize("part", ["json", "form", "multipart", "body"])
def test_a_body_that_is_missing_is_not_sent_as_nothing(send, mock_api, part):
    with pytest.raises(MappingError, match=f"trigger.absent.* is missing.*'{part}'"):
        send({part: "{{trigger.absent}}"}, {})
    assert not mock_api.calls
