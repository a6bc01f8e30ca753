"""Requests are held to the endpoints and the TypeScript types of Notion's own SDK."""

import json
from urllib.parse import parse_qsl, urlsplit

import pytest

from apps.integrations.library import get_app
from tests.oracles.support import fixture_requests, run_node
from zapcore.formats.signatures import SCHEMES, BadSignature, Delivery, verify

pytestmark = pytest.mark.slow

SDK = "@notionhq/client@5.26.0"
COMPILER = "typescript@5.9.3"

# For each request, the name of the SDK's type for it and the parameters that it stands for.
NAME_EACH = """
const all = (await import("@notionhq/client/build/src/api-endpoints.js")).default;
const named = input.map(({method, path, given}) => {
  const found = Object.entries(all).filter(([, e]) => e.method === method).flatMap(([name, e]) => {
    const holes = Object.fromEntries(e.pathParams.map((param) => [param, `(?<${param}>[^/]+)`]));
    const match = path.match(`^/v1/${e.path(holes)}$`);
    return match ? [[name, {...match.groups, ...given}, e.pathParams.length]] : [];
  });
  return found.sort((a, b) => a[2] - b[2])[0];
});
const {Client} = await import("@notionhq/client");
return [named, Client.defaultNotionVersion, process.cwd()];
"""
TYPE_CHECK = """
const ts = (await import("typescript")).default;
const program = ts.createProgram([input], {strict: true, skipLibCheck: true, types: []});
return program.getSemanticDiagnostics(program.getSourceFile(input)).map(
  (d) => [
    d.file.getLineAndCharacterOfPosition(d.start).line,
    ts.flattenDiagnosticMessageText(d.messageText, " "),
  ]);
"""


def test_requests_have_the_sdks_types(tmp_path):
    requests = [each for each in fixture_requests("notion") if not each.url.endswith("/send")]
    described = [
        {
            "method": each.method.lower(),
            "path": urlsplit(each.url).path,
            "given": dict(parse_qsl(urlsplit(each.url).query)) | json.loads(each.body or "{}"),
        }
        for each in requests
    ]
    named, version, folder = run_node(SDK, NAME_EACH, described)
    assert get_app("notion").headers["Notion-Version"] == version
    wrong = ["createPage", {"properties": {"Cost": {"number": "1"}}}, 0]
    lines = [
        f'import * as api from "{folder}/node_modules/@notionhq/client/build/src/api-endpoints";'
    ]
    lines += [
        f"const r{n}: api.{name[0].upper()}{name[1:]}Parameters = {json.dumps(given)};"
        for n, (name, given, _) in enumerate([wrong, *named])
    ]
    (source := tmp_path / "requests.ts").write_text("\n".join(lines))
    problems = run_node(COMPILER, TYPE_CHECK, str(source))
    assert [line for line, _ in problems] == [1], problems


def test_the_sdks_signature_verifies():
    body = '{"type":"page.created","workspace_name":"Größe"}'
    sign = "return (await import('@notionhq/client')).signWebhookPayload(input)"
    signature = run_node(SDK, sign, {"body": body, "verificationToken": "secret_1"})
    delivery = Delivery("POST", "", {"x-notion-signature": signature}, body.encode())
    scheme = SCHEMES[get_app("notion").delivery.signature]
    verify(scheme, b"secret_1", delivery, now=0)
    with pytest.raises(BadSignature):
        verify(scheme, b"other", delivery, now=0)
