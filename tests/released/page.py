"""The web page, as a browser without JavaScript uses it."""

import re
import urllib.request
from urllib.parse import urlencode


def field(html, name):
    return re.search(rf'name="{name}" value="(.*?)"', html)[1]


class Browser:
    def __init__(self, site):
        self._root = f"http://127.0.0.1:{site.ports['http']}"
        self._opener = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor()
        )
        token = (site.data / "admin.token").read_text().strip()
        self._form_key = field(self._open("/sign-in", {"token": token}), "form_key")

    def get(self, path):
        return self._open(path, None)

    def post(self, path, **form):
        return self._open(path, {"form_key": self._form_key, **form})

    def _open(self, path, form):
        body = form and urlencode(form).encode()
        with self._opener.open(self._root + path, body, timeout=30) as response:
            return response.read().decode()
