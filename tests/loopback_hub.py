"""A small Hub on a loopback port, for the real clients. Weights travel by LFS, as they do on the real one."""

import base64
import hashlib
import json
import os
import re
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import datasets
import evaluate
import pytest
import transformers.utils.hub
import yaml
from huggingface_hub import constants, hf_api

TOKEN = "hf_loopback"
_ID = r"(?P<id>[^/]+/[^/]+)"
_API = rf"/api/(?P<kind>model|dataset|space)s/{_ID}"
_WEB = rf"/(?:(?P<kind>dataset|space)s/)?{_ID}"


@dataclass
class Repo:
    private: bool
    files: dict = field(default_factory=dict)
    commits: int = 0

    @property
    def sha(self):
        return hashlib.sha1(repr(sorted(self.files.items())).encode()).hexdigest()


class Hub(ThreadingHTTPServer):
    """`repos` is keyed by kind and id. A request whose path holds `failing` gets `failure`, or is cut off."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repos, self.blobs, self.failing, self.failure = {}, {}, None, 403

    def __getitem__(self, name):
        return self.repos["model", name]


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def answer(self, body, status=200, **headers):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in (headers | {"Content_Length": len(body)}).items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def route(self):
        hub, path = self.server, unquote(urlsplit(self.path).path)
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        is_owner = self.headers.get("Authorization") == f"Bearer {TOKEN}"
        if hub.failing and hub.failing in path:
            return hub.failure and self.answer({"error": "out of storage"}, hub.failure)
        if self.command == "POST" and not is_owner:
            return self.answer({"error": "Invalid username or password."}, 401)
        for pattern, method in (
            ("/api/repos/create", self.create),
            ("/api/validate-yaml", self.validate),
            ("/blobs/(?P<oid>.+)", self.store),
            (_API + "/preupload/.+", self.preupload),
            (_API + "/commit/.+", self.commit),
            (_API + "/tree/[^/]+(?:/(?P<under>.+))?", self.tree),
            (_API + "(?:/revision/.+)?", self.info),
            (_WEB + r"\.git/info/lfs/objects/batch", self.batch),
            (_WEB + "/resolve/[^/]+/(?P<name>.+)", self.resolve),
        ):
            if found := re.fullmatch(pattern, path):
                parts = found.groupdict()
                if "id" in parts:
                    self.id = parts.pop("id")
                    self.repo = hub.repos.get((parts.pop("kind") or "model", self.id))
                    if self.repo is None or (self.repo.private and not is_owner):
                        break
                return method(**parts)
        self.answer({"error": "not found"}, 404, X_Error_Code="RepoNotFound")

    do_GET = do_HEAD = do_POST = do_PUT = route

    def create(self):
        asked = json.loads(self.body)
        kind, name = asked.get("type", "model"), f"{asked['organization'] or 'me'}/{asked['name']}"
        status = 409 if (kind, name) in self.server.repos else 200
        self.server.repos.setdefault((kind, name), Repo(asked.get("visibility") == "private"))
        self.answer({"url": f"{self.server.url}/{'' if kind == 'model' else kind + 's/'}{name}"}, status)

    def validate(self):
        front = re.match(r"---\n(.*?)\n---", json.loads(self.body)["content"], re.DOTALL)
        self.answer({}, 200 if front and isinstance(yaml.safe_load(front[1]), dict) else 400)

    def preupload(self):
        paths = [file["path"] for file in json.loads(self.body)["files"]]
        modes = {path: "lfs" if path.endswith(".safetensors") else "regular" for path in paths}
        self.answer(
            {"files": [{"path": p, "uploadMode": m, "shouldIgnore": False} for p, m in modes.items()]}
        )

    def batch(self):
        objects = json.loads(self.body)["objects"]
        for blob in objects:
            blob["actions"] = {"upload": {"href": f"{self.server.url}/blobs/{blob['oid']}"}}
        self.answer({"transfer": "basic", "objects": objects})

    def store(self, oid):
        self.server.blobs[oid] = self.body
        self.answer({})

    def commit(self):
        for line in map(json.loads, self.body.splitlines()):
            key, value = line["key"], line["value"]
            if key == "file":
                self.repo.files[value["path"]] = base64.b64decode(value["content"])
            elif key == "lfsFile":
                self.repo.files[value["path"]] = self.server.blobs[value["oid"]]
            elif key == "deletedFile":
                del self.repo.files[value["path"]]
        self.repo.commits += 1
        sha = self.repo.sha
        self.answer({"commitUrl": f"{self.server.url}/{self.id}/commit/{sha}", "commitOid": sha})

    def info(self):
        siblings = [{"rfilename": name} for name in self.repo.files]
        self.answer({"id": self.id, "sha": self.repo.sha, "private": self.repo.private, "siblings": siblings})

    def tree(self, under):
        self.answer(
            [
                {"type": "file", "path": name, "size": len(data), "oid": hashlib.sha1(data).hexdigest()}
                for name, data in self.repo.files.items()
                if name.startswith(under or "")
            ]
        )

    def resolve(self, name):
        if (data := self.repo.files.get(name)) is None:
            return self.answer({}, 404, X_Error_Code="EntryNotFound", X_Repo_Commit=self.repo.sha)
        self.answer(data, ETag=f'"{hashlib.sha1(data).hexdigest()}"', X_Repo_Commit=self.repo.sha)


@contextmanager
def loopback_hub(home):
    """Points this process, and those that it starts, at a new Hub, logged in, with caches under `home`."""
    with Hub() as hub, pytest.MonkeyPatch.context() as patch:
        threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        for name in [name for name in os.environ if name.startswith("HF_")]:
            patch.delenv(name)
        for name, value in {
            "HF_ENDPOINT": hub.url,
            "HF_HOME": str(home),
            "HF_TOKEN": TOKEN,
            "HF_HUB_DISABLE_XET": "1",
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "HF_UPDATE_DOWNLOAD_COUNTS": "0",
            "DISABLE_SAFETENSORS_CONVERSION": "1",
            "NO_PROXY": "127.0.0.1",
        }.items():
            patch.setenv(name, value)
        # The clients read their settings once, when they are imported.
        for module, name, value in (
            (constants, "ENDPOINT", hub.url),
            (constants, "HUGGINGFACE_CO_URL_TEMPLATE", hub.url + "/{repo_id}/resolve/{revision}/{filename}"),
            (constants, "HF_HUB_OFFLINE", False),
            (constants, "HF_HUB_DISABLE_XET", True),
            (constants, "HF_HUB_DISABLE_TELEMETRY", True),
            (constants, "HF_HUB_CACHE", str(home / "hub")),
            (hf_api.api, "endpoint", hub.url),
            (transformers.utils.hub, "_hf_api", None),
            (datasets.config, "HF_ENDPOINT", hub.url),
            (datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False),
            (evaluate.config, "HF_ENDPOINT", hub.url),
            (evaluate.config, "HUB_EVALUATE_URL", hub.url + "/spaces/{path}/resolve/{revision}/{name}"),
            (evaluate.config, "HF_UPDATE_DOWNLOAD_COUNTS", False),
            (evaluate.config, "DOWNLOADED_EVALUATE_PATH", home / "evaluate"),
        ):
            patch.setattr(module, name, value)
        try:
            yield hub
        finally:
            hub.shutdown()
