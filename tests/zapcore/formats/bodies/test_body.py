from contextlib import suppress
from urllib.parse import urlencode

import pytest
from hypothesis import given
from hypothesis import strategies as st
from urllib3 import encode_multipart_formdata

from zapcore.errors import Invalid, Refusal, TooLarge
from zapcore.formats import jsonio
from zapcore.formats.bodies import parse_body, parse_reply

JSON = "application/json"
FORM = "application/x-www-form-urlencoded"
XML = "application/xml"
MULTIPART = "multipart/form-data; boundary=b"


@pytest.mark.parametrize(
    ("content", "content_type", "value"),
    [
        (b'{"id": 9007199254740993}', JSON, {"id": 9007199254740993}),
        (b'\xef\xbb\xbf{"a": 1}', "Application/Vnd.Api+JSON; Charset=UTF8", {"a": 1}),
        (b'{"w": "caf\xe9"}', f'{JSON}; charset="ISO-8859-1"', {"w": "café"}),
        ('{"w": "ü"}'.encode("utf-16"), f"{JSON}; charset=utf-16", {"w": "ü"}),
        ('{"w": "üçü"}'.encode(), "text/plain", {"w": "üçü"}),
        (b'{"a": "b=c&d"}', FORM, {"a": "b=c&d"}),
        (b"[1]", "", [1]),
        (b"[error] disk full", "text/plain", "[error] disk full"),
        (b"ev[]=a&ev[]=b", FORM, {"ev": ["a", "b"]}),
        (b"ev%5B%5D=a&n=1&n=2&blank=\n", FORM, {"ev": ["a"], "n": ["1", "2"], "blank": ""}),
        (
            b"u[name]=A+B&l[1][q]=2&l[0][q]=1",
            FORM,
            {"u": {"name": "A B"}, "l": [{"q": "1"}, {"q": "2"}]},
        ),
        (
            b"a[b]=1&a=2&c[d]=3&c[d][e]=4",
            FORM,
            {"a[b]": "1", "a": "2", "c": {"d": "3"}, "c[d][e]": "4"},
        ),
        (b"a[999999999]=1", FORM, {"a": {"999999999": "1"}}),
        (b"w=caf%E9", f"{FORM}; charset=windows-1252", {"w": "café"}),
        (
            b"<o>a &amp; <![CDATA[<b>]]><e/><e/><e>1</e></o>",
            XML,
            {"o": {"e": [None, None, "1"], "#text": "a & <b>"}},
        ),
        (b"<!DOCTYPE o [<!ATTLIST o a CDATA '1'>]><o/>", XML, {"o": None}),
        (
            b'--b\r\nContent-Disposition: form-data; name="a"; filename=""\r\n\r\n\r\n'
            b'--b\r\nContent-Disposition: form-data; name="w"\r\n'
            b"Content-Type: text/plain; charset=latin1\r\nContent-Transfer-Encoding: base64\r\n"
            b"\r\nY2Fm6Q==\r\n--b--",
            MULTIPART,
            {"a": "", "w": "café"},
        ),
        (b"<o><id>7</id></o>", XML, {"o": {"id": "7"}}),
        (b'\n<o k="v"><l>1</l><l>2</l></o>', "text/xml", {"o": {"@k": "v", "l": ["1", "2"]}}),
        (b'<?xml version="1.0" encoding="ISO-8859-1"?><o>\xe9</o>', XML, {"o": "é"}),
        ("<o>日本</o>".encode("shift_jis"), f"{XML}; charset=shift_jis", {"o": "日本"}),
    ],
)
def test_a_body_is_read_as_it_was_meant(content, content_type, value):
    assert parse_body(content, content_type) == (value, ())


@pytest.mark.parametrize(
    ("content", "content_type", "cause"),
    [
        (b'{"a": ', JSON, "JSON"),
        (b'{"a": ', FORM, "JSON"),
        (b"w=caf%E9", FORM, "Declare its charset"),
        (b"{}", f"{JSON}; charset=klingon", "'klingon' is not known"),
        (b"{}", f"{JSON}; charset=punycode", "not known"),
        (b"{}", f"{JSON}; charset=zlib", "not known"),
        (b"<o><id></o>", XML, "mismatched tag"),
        (b'<!DOCTYPE o [<!ENTITY e "x">]><o>&e;</o>', XML, "entities"),
        (b"--b\r\nContent-Disposition: form-data\r\n\r\n1\r\n--b--", MULTIPART, "name"),
        (b"x", "multipart/form-data", "no boundary"),
        (
            b'--b\r\nContent-Disposition: form-data; name="a"\r\n\r\n1',
            MULTIPART,
            "closing boundary",
        ),
    ],
)
def test_a_malformed_body_is_refused_with_its_cause(content, content_type, cause):
    with pytest.raises(Invalid, match=cause):
        parse_body(content, content_type)


@pytest.mark.parametrize(
    ("content", "content_type", "setting"),
    [
        (b"<a>" * 101 + b"</a>" * 101, XML, "JSON_DEPTH"),
        (b"a" + b"[b]" * 101 + b"=1", FORM, "JSON_DEPTH"),
        (b"a=1&" * 10_001, FORM, "FORM_FIELDS"),
        (*encode_multipart_formdata([("a", ("a.txt", b""))] * 10_001), "FORM_FIELDS"),
    ],
    ids=["xml", "nesting", "fields", "uploads"],
)
def test_a_limit_is_named(content, content_type, setting):
    with pytest.raises(TooLarge, match=f"ZAPCORE_MAX_{setting}"):
        parse_body(content, content_type)


@given(
    upload=st.binary(),
    note=st.text(alphabet=st.characters(exclude_characters="\ufeff", codec="utf-8")),
)
def test_multipart_keeps_every_byte(upload, note):
    fields = [("note", note), ("doc", ("C:\\docs\\é.bin", upload, "application/pdf"))]
    value, (file,) = parse_body(*encode_multipart_formdata(fields))
    assert value == {"note": note, "doc": file.as_value()}
    assert (file.name, file.content_type, file.content) == ("é.bin", "application/pdf", upload)


def test_a_multipart_field_that_is_not_text_becomes_a_file():
    value, (file,) = parse_body(*encode_multipart_formdata({"blob": b"\xff\x00"}))
    assert (value["blob"]["size"], file.content) == (2, b"\xff\x00")


@given(st.lists(st.tuples(st.from_regex(r"[ab](\[[ab01]?\]){0,3}", fullmatch=True), st.uuids())))
def test_no_value_of_a_form_is_lost_however_its_names_clash(pairs):
    written = jsonio.dumps(parse_body(urlencode(pairs).encode(), FORM).value).decode()
    assert [value for _, value in pairs if str(value) not in written] == []


@given(st.binary(), st.sampled_from([JSON, FORM, XML, MULTIPART, "text/plain; charset=utf-16", ""]))
def test_any_bytes_give_a_storable_value_or_a_refusal(content, content_type):
    with suppress(Refusal):
        assert jsonio.dumps(parse_body(content, content_type).value)
    assert jsonio.dumps(parse_reply(content, content_type).value)


def test_xml_declarations_are_limited():
    declared = " ".join(f"a{n} CDATA '1'" for n in range(101))
    with pytest.raises(TooLarge, match="declares more than 100"):
        parse_body(f"<!DOCTYPE o [<!ATTLIST o {declared}>]><o/>".encode(), XML)


def test_a_reply_is_never_refused_for_being_malformed():
    assert parse_reply(b"<html>Bad gateway", JSON).value == "<html>Bad gateway"
    assert parse_reply(b"caf\xe9", "text/plain; charset=latin-1").value == "café"
    assert parse_reply(b"caf\xe9", "text/plain").files[0].content == b"caf\xe9"
