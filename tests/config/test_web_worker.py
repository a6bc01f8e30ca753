import socket

import pytest
from gunicorn.http.body import Body, LengthReader
from gunicorn.http.unreader import SocketUnreader

from apps.triggers.hooks.answers import problem
from config import web_worker
from zapcore.runtime.limits import HOOK_BYTES, Limit
from zapcore.runtime.uploads import Late, Upload


def test_a_body_that_stalls_is_refused_and_its_connection_is_not_used_again(monkeypatch):
    monkeypatch.setattr(web_worker, "BODY_SECONDS", Limit("ZAPCORE_MAX_BODY_SECONDS", 0))
    sender, server = socket.socketpair()
    with sender, server:
        sender.sendall(b"123")
        body = Body(LengthReader(SocketUnreader(web_worker.Exchange(server)), 5))
        upload = Upload({"CONTENT_LENGTH": "5", "wsgi.input": body}, HOOK_BYTES, lambda: 1)
        with pytest.raises(Late, match="ZAPCORE_MAX_BODY_SECONDS") as refusal:
            upload.read()
    assert (problem(refusal.value).status, body.failed) == (408, True)
