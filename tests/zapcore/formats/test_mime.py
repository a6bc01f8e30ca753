import random
from email import message_from_bytes, policy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from zapcore.errors import Invalid
from zapcore.formats import jsonio
from zapcore.formats.files import File
from zapcore.formats.mime import build_message, parse_message, read_addresses, reply_fields
from zapcore.mappings import compile_template

FIELDS = {
    "from": "Zoë Å <zoe@example.com>",
    "to": ['"Lovelace; Ada" <ada@example.com>; bo@bücher.example;', None],
    "subject": "Größe " * 30 + "✓",
    "html": "<p>Grüße</p><p>from us</p>",
}
FILES = [
    File("résumé.pdf", "application/pdf", bytes(range(256))),
    File("a.txt", "text/plain", b"a"),
]


def test_a_message_is_read_back_as_it_was_built():
    raw = build_message(FIELDS, FILES).as_bytes()
    assert raw.isascii()
    assert raw == build_message(FIELDS, FILES).as_bytes()
    fields, files = parse_message(raw)
    assert (fields["from"], fields["from_name"]) == ("zoe@example.com", "Zoë Å")
    assert fields["to"] == ["ada@example.com", "bo@xn--bcher-kva.example"]
    assert (fields["subject"], fields["html"]) == (FIELDS["subject"], FIELDS["html"])
    assert fields["text"] == "Grüße\nfrom us"
    assert [(f.name, f.content_type, f.content) for f in files] == [
        (f.name, f.content_type, f.content) for f in FILES
    ]


@pytest.mark.parametrize(
    "text", ["ada", "a@b.example\r\nBcc: c@d.example", "a@", "é@b.example", "<"]
)
def test_a_bad_address_is_refused_by_its_field(text):
    with pytest.raises(Invalid) as refusal:
        read_addresses("cc", text)
    assert refusal.value.problems[0].field == "cc"


pieces = [
    "\r\n",
    "\n",
    "\u2028",
    "Bcc: x@y.example",
    "=?utf-8?q?=0D=0ABcc:_x@y.example?=",
    "é",
    '"',
]


@settings(max_examples=60)
@given(st.lists(st.sampled_from(pieces), max_size=5).map("".join))
def test_no_value_adds_a_header(text):
    fields = {"to": "ada@example.com", "subject": text, "references": text, "text": text}
    raw = build_message(fields, [File(text, text, b"x")]).as_bytes()
    message = message_from_bytes(raw, policy=policy.default)
    assert [part["Bcc"] for part in message.walk()] == [None] * 3


def test_mail_as_others_write_it():
    fields, files = parse_message(
        b"From: =?iso-8859-1?q?M=FCller=2C_Jo?= <jo@example.com>\nSubject: caf\xc3\xa9\n"
        b"Date: Sat, 2 Jan 2027 10:00:00 -0000\nContent-Type: multipart/mixed; boundary=b\n\n"
        b"--b\nContent-Type: text/plain; charset=windows-1252\n\n\x80 5\n"
        b"--b\nContent-Type: message/rfc822\n\nSubject: inner\n\nforwarded\n"
        b'--b\nContent-Type: image/png; name="=?utf-8?b?w6kucG5n?="\n\nx\n--b--\n'
    )
    assert (fields["from_name"], fields["reply_to"]) == ("Müller, Jo", "jo@example.com")
    assert (fields["subject"], fields["text"]) == ("café", "€ 5")
    assert fields["date"] == "2027-01-02T10:00:00Z"
    assert [file.name for file in files] == ["message.eml", "é.png"]
    assert b"forwarded" in files[0].content


def test_damaged_mail_is_always_read():
    chance, whole = random.Random(1), build_message(FIELDS, FILES).as_bytes()
    for _ in range(300):
        raw = bytearray(whole)
        for _ in range(12):
            raw[chance.randrange(len(raw))] = chance.choice(b"\x00\xff\n\"(;=*'?<@:")
        fields, files = parse_message(bytes(raw))
        values = [fields, [file.as_value() for file in files]]
        assert jsonio.loads(jsonio.dumps(values)) == values


def test_a_long_name_adds_no_recipient():
    name = "eve@evil.example, " + "and so on " * 8
    raw = build_message({"to": f'"{name}" <ada@example.com>'}).as_bytes()
    [person] = message_from_bytes(raw, policy=policy.default)["To"].addresses
    assert (person.display_name, person.addr_spec) == (name.strip(), "ada@example.com")


def test_a_reply_names_a_long_id_as_it_is_and_leaves_out_one_that_was_cut_short():
    id = f"<{'AM0PR07' * 8}@AM0PR07MB4123.eurprd07.prod.outlook.example>"
    fields = reply_fields({"subject": "Hi", "message_id": id, "references": "<a@b> <cut"})
    message = message_from_bytes(build_message(fields).as_bytes())
    assert (message["In-Reply-To"], message["References"].split()) == (id, ["<a@b>", id])


@settings(max_examples=60)
@given(st.lists(st.sampled_from(["a", "Größe", "日本語" * 9, "x" * 70, "y" * 1000]), max_size=12))
def test_a_subject_keeps_its_words_and_fits_smtps_lines(words):
    raw = build_message({"subject": " ".join(words)}).as_bytes()
    assert max(map(len, raw.splitlines())) <= 998
    assert message_from_bytes(raw, policy=policy.default).get("Subject", "").split() == words


@pytest.mark.parametrize(
    ("header", "field", "value"),
    [
        ("From: Lovelace, Ada <ada@example.com>", "from", "ada@example.com"),
        ("From: =?utf-8?Q?M=C3=BCller,_Jo?= <jo@example.com>", "reply_to", "jo@example.com"),
        ('To: "Ada\r\n Lovelace" <ada@example.com>', "to", ["ada@example.com"]),
        ("Subject: Grüße =?utf-8?q?f=C3=BCr?=!", "subject", "Grüße für!"),
        ("Subject: =?utf-8?q?a=C3?=\r\n =?UTF-8?Q?=A4_=FF?=", "subject", "aä \ufffd"),
        ("Subject: =?iso-8859-1?q?=805?=", "subject", "€5"),
        ("Subject: =?gb2312?b?1uzpRrv5?=", "subject", "朱镕基"),
    ],
)
def test_headers_as_mailers_really_write_them(header, field, value):
    assert parse_message(f"{header}\r\n\r\n".encode()).fields[field] == value


@pytest.mark.parametrize(
    ("written", "name"), [('="Übersicht.pdf"', "Übersicht.pdf"), ("*=utf-7''+2AA-.pdf", "?.pdf")]
)
def test_a_files_name_is_always_text(written, name):
    raw = f"Content-Disposition: attachment; filename{written}\r\n\r\nx".encode()
    assert parse_message(raw).attachments[0].name == name


def test_a_message_that_takes_too_much_memory_is_attached_whole(monkeypatch):
    monkeypatch.setattr("zapcore.formats.mime.strip_html", lambda _: bytes(2**60))
    mail = parse_message(raw := b"Content-Type: text/html\n\nHello")
    assert [file.content for file in mail.attachments] == [raw]


def test_endless_parameters_are_cut_short():
    mail = parse_message(b'Content-Type: text/plain; a="' + b";" * 500_000 + b"\n\nHello")
    assert (mail.fields["text"], mail.attachments) == ("Hello", [])


def test_a_message_that_takes_too_long_keeps_its_headers_and_is_attached_whole(monkeypatch):
    monkeypatch.setattr("zapcore.formats.mime.MAIL_SECONDS", 0.01)  # ZAPCORE_MAX_MAIL_SECONDS
    head = b"Subject: Hi\nContent-Type: multipart/mixed; boundary=b\n\n"
    mail = parse_message(raw := head + b"--b\n\n" * 200_000)
    assert (mail.fields["subject"], [file.content for file in mail.attachments]) == ("Hi", [raw])


@pytest.mark.parametrize(
    ("header", "name", "addresses"),
    [
        ("a@example.com b@example.com", "", ["a@example.com", "b@example.com"]),
        ("a@example.com; b@example.com,", "", ["a@example.com", "b@example.com"]),
        ("boss@corp.example <eve@example.com>", "boss@corp.example", ["eve@example.com"]),
        ("Lovelace, Ada <ada@example.com>", "Lovelace, Ada", ["ada@example.com"]),
        ("Ada Lovelace ada@example.com", "Ada Lovelace", ["ada@example.com"]),
        ("ada@example.com (Ada)", "Ada", ["ada@example.com"]),
        ("Ada (Sales < ada@example.com >", "Ada Sales", ["ada@example.com"]),
        ("A [x] <a@example.com> B <b@example.com>", "A [x]", ["a@example.com", "b@example.com"]),
        ('"Eve <e@example.com>" <a@example.com>', "Eve <e@example.com>", ["a@example.com"]),
        ("Team: a@example.com, b@example.com;", "", ["a@example.com", "b@example.com"]),
        ('"a b"@example.com', "", ['"a b"@example.com']),
        ("undisclosed-recipients:;", "", []),
        ("a@b@example.com", "", []),
        ("@example.com", "", []),
    ],
)
def test_an_address_is_read_whole_or_not_at_all(header, name, addresses):
    fields = parse_message(f"From: {header}\r\nTo: {header}\r\n\r\n".encode()).fields
    assert (fields["from_name"], fields["to"]) == (name, addresses)
    assert (fields["from"], fields["reply_to"]) == ("".join(addresses[:1]), ", ".join(addresses))


@pytest.mark.parametrize(
    ("subject", "codec", "declared"),
    [
        ("Grüße à 5 €", "cp1252", ""),
        ("Grüße", "latin-1", "; charset=utf-8"),
        ("Grüße", "utf-8", "; charset=iso-8859-1"),
        ("Привет", "koi8-r", "; charset=koi8-r"),
        ("long " * 1000 + "end", "ascii", ""),
    ],
)
def test_a_raw_subject_keeps_its_letters(subject, codec, declared):
    raw = f"Subject: {subject}\nContent-Type: text/plain{declared}\n\nHi".encode(codec)
    assert parse_message(raw).fields["subject"] == subject


def test_text_keeps_its_letters_or_is_attached_as_it_came():
    assert parse_message(b"\nGr\xfc\xdfe").fields["text"] == "Grüße"
    fields, files = parse_message(b"Content-Type: text/plain; charset=utf-8\n\n\xc3\xa4 \xff")
    assert (fields["text"], [file.content for file in files]) == ("ä \ufffd", [b"\xc3\xa4 \xff"])


@pytest.mark.parametrize(
    "name",
    ["ada@example.com", "Eve <eve@example.com>", "e@x.example, f@x.example", "A. B:", ""],
)
def test_any_name_goes_before_an_address(name):
    to = compile_template("{{name}} <{{email}}>", "address")
    [person] = read_addresses("to", to.render({"name": name, "email": "ada@example.com"}))
    assert (person.display_name, person.addr_spec) == (name, "ada@example.com")


def test_a_typed_address_may_stand_as_a_name():
    people = read_addresses("to", "a@example.com <b@example.com>, c@example.com")
    assert [person.addr_spec for person in people] == ["b@example.com", "c@example.com"]


def test_an_attachment_keeps_its_charset():
    message = build_message({}, [File("a.csv", "text/csv; charset=latin1", b"\xe9")])
    assert [part.get_content_charset() for part in message.iter_attachments()] == ["latin1"]
