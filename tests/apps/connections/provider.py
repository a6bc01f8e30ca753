"""An OAuth2 provider whose codes and refresh tokens are single-use, on the mock API."""

import base64
import hashlib
from urllib.parse import parse_qsl, urlencode, urlsplit

from tests.support.mock_api import Answer

CLIENT = {"client_id": "the-client", "client_secret": "the-client-secret"}


class Provider:
    def __init__(self, api):
        self.api = api
        self.issued = 1
        self.access_token, self.refresh_token = "access-token-1", "refresh-token-1"
        self.lifetime = 3600
        self.takes_basic = False  # and only that
        self._challenges = {}
        api.on("POST", "/token", self.token)
        api.on("*", "/data", self._data)

    def fields(self, **more):
        oauth = {"auth": "oauth2", "token_url": f"{self.api.url}/token", **CLIENT}
        return {"base_url": self.api.url, **oauth, **more}

    def imported(self):
        return self.fields(access_token=self.access_token, refresh_token=self.refresh_token)

    def in_browser(self):
        return self.fields(authorize_url=f"{self.api.url}/authorize?tenant=7", scope="read write")

    def expire(self):
        self.access_token = None

    def revoke(self):
        self.access_token = self.refresh_token = None

    def consent(self, authorize_url):
        """Where the provider sends the browser once the person has agreed."""
        query = dict(parse_qsl(urlsplit(authorize_url).query))
        code = f"code-{query['state'][:8]}"
        self._challenges[code] = query["code_challenge"], query["redirect_uri"]
        return f"{query['redirect_uri']}?{urlencode({'code': code, 'state': query['state']})}"

    @property
    def refreshes(self):
        forms = [call.form for call in self.api.calls_to("/token")]
        return [form["refresh_token"] for form in forms if "refresh_token" in form]

    def token(self, call):
        form = call.form
        if not self._knows_client(call):
            return Answer(401, {"error": "invalid_client"})
        if not self._is_good(form):
            return Answer(400, {"error": "invalid_grant", "error_description": str(form)})
        self.issued += 1
        self.access_token = f"access-token-{self.issued}"
        self.refresh_token = f"refresh-token-{self.issued}"
        tokens = {"access_token": self.access_token, "refresh_token": self.refresh_token}
        return tokens | {"expires_in": self.lifetime}

    def _knows_client(self, call):
        if self.takes_basic:
            login = base64.b64encode(":".join(CLIENT.values()).encode()).decode()
            sent = call.headers.get("Authorization")
            return sent == f"Basic {login}" and "client_secret" not in call.form
        return CLIENT.items() <= call.form.items()

    def _is_good(self, form):
        if form["grant_type"] == "refresh_token":
            return form["refresh_token"] == self.refresh_token
        if form["grant_type"] == "authorization_code":
            digest = hashlib.sha256(form["code_verifier"].encode()).digest()
            challenge = base64.urlsafe_b64encode(digest).decode().rstrip("=")
            return self._challenges.pop(form["code"], None) == (challenge, form["redirect_uri"])
        return form["grant_type"] == "client_credentials"

    def _data(self, call):
        sent = call.headers.get("Authorization")
        good = sent == f"Bearer {self.access_token}"
        return Answer(200 if good else 401, {"you sent": sent}, headers={"X-Echo": sent})
