"""Sending to a real Mailpit, which insists on TLS and on the password."""

import pytest

from tests.support.outside_servers import running_mailpit
from zapcore.errors import Refusal
from zapcore.formats.files import File
from zapcore.outcomes import Fail

pytestmark = [pytest.mark.slow, pytest.mark.django_db(transaction=True)]


@pytest.mark.parametrize("security", ["starttls", "tls"])
def test_a_message_arrives_as_written(user, tmp_path, certificate, security):
    pem, _, path = certificate
    (tmp_path / "users").write_text("shop@example.com:pässword-4711\n")
    options = [
        f"--smtp-tls-cert={path}",
        f"--smtp-tls-key={path}",
        f"--smtp-require-{security}",
        f"--smtp-auth-file={tmp_path / 'users'}",
        r"--smtp-allowed-recipients=@example\.com$",
    ]
    with running_mailpit(tmp_path, *options) as mailpit:
        fields = {
            "address": "shop@example.com",
            "smtp_host": "localhost",
            "smtp_port": mailpit.smtp_port,
            "smtp_security": security,
            "ca_cert": pem,
        }
        with pytest.raises(Refusal, match="refused the sign-in: 535"):
            user.connect("email", **fields, password="wrong-password")
        user.connect("email", **fields, password="pässword-4711")
        refused = user.step("send_email", {"to": "a@example.com, b@example.org"})
        assert isinstance(refused, Fail) and "b@example.org" in refused.message

        content = bytes(range(256)) * 4000
        form = {
            "name": 'Löw, "Ada" <x@example.com>',
            "email": "ada@example.com",
            "topic": "Grüße\r\nBcc: x@example.com",
            "notes": "one\r\n.\r\nRCPT TO:<x@example.com>\n.two\r.\r<b>",
            "file": user.files.save(File("ü b.pdf", "application/pdf", content)),
        }
        input = {
            "from": "Shop <shop@example.com>",
            "to": "{{trigger.name}} <{{trigger.email}}>",
            "bcc": "boss@example.com",
            "subject": "{{trigger.topic}}",
            "text": "{{trigger.notes}}",
            "html": "<p>{{trigger.notes}}</p>",
            "attachments": "{{trigger.file}}",
        }
        output = user.step("send_email", input, form).output
        [sent] = mailpit.messages()
        [file] = sent["Attachments"]
        assert mailpit.get(f"message/{sent['ID']}/part/{file['PartID']}").content == content
    assert output["message_id"] == f"<{sent['MessageID']}>"
    assert sent["To"] == [{"Name": form["name"], "Address": "ada@example.com"}]
    assert [each["Address"] for each in sent["Bcc"]] == ["boss@example.com"]
    assert (sent["Subject"], file["FileName"]) == ("Grüße Bcc: x@example.com", "ü b.pdf")
    assert sent["Text"].splitlines() == form["notes"].splitlines()
    assert "&lt;b&gt;" in sent["HTML"]
