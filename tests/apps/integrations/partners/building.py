"""Partners' apps for tests, as archives."""

import json
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

import pytest

from apps.integrations.partners.validation import validate_archive
from zapcore.errors import Invalid

TOKEN = "tok-0f3a9c1e77"
BEARER = {
    "fields": {"token": {"secret": True, "required": True}},
    "headers": {"Authorization": "Bearer {{connection.token}}"},
}


def zipped(files):
    packed = BytesIO()
    with ZipFile(packed, "w", ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def action(url="/ping", **more):
    return {"name": "Ping", "request": {"url": url}, "sample": {}, **more}


def archive(code=None, cases=None, **manifest):
    defaults = {"key": "acme", "name": "Acme", "base_url": "https://api.acme.example"}
    files = {"app.yaml": json.dumps(defaults | {"actions": {"ping": action()}} | manifest)}
    if code:
        files["code.py"] = code
    if cases:
        files["fixtures.yaml"] = json.dumps({"cases": cases})
    return zipped(files)


def problems_of(data):
    with pytest.raises(Invalid) as refusal:
        validate_archive(data, account_id=1)
    return str(refusal.value)
