"""An installed zapcore, far from the checkout, runs the same job."""

import shutil
import subprocess
import sys

import pytest
import requests

from tests.support.stack import ROOT, Stack

pytestmark = pytest.mark.slow


def run(*command, cwd=None):
    subprocess.run(command, cwd=cwd, check=True, timeout=900)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A repository of the files as they are now, committed or not."""
    folder = tmp_path_factory.mktemp("repository")
    for name in ("apps", "config", "examples", "sandbox", "zapcore"):
        shutil.copytree(ROOT / name, folder / name, symlinks=True)
    for path in ROOT.iterdir():
        if path.is_file() and path.name != ".git":
            shutil.copy(path, folder)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    for arguments in (["init"], ["add", "."], [*identity, "commit", "--no-gpg-sign", "-qm", "All"]):
        run("git", *arguments, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def venv(tmp_path_factory):
    folder = tmp_path_factory.mktemp("venv")
    run(sys.executable, "-m", "venv", folder)
    yield folder
    shutil.rmtree(folder)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_runs_a_zap(source, repository, venv, tmp_path, mock_api):
    pip = [venv / "bin/python", "-m", "pip", "--quiet"]
    run(*pip, "uninstall", "--yes", "zapcore")
    package = f"git+file://{repository}"
    if source == "wheel":
        run(*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, repository)
        [package] = tmp_path.glob("*.whl")
    no_compiler = ["--only-binary=:all:"] if source == "wheel" else []
    run(*pip, "install", *no_compiler, "--constraint", ROOT / "requirements.txt", package)

    stack = Stack(tmp_path, command=[venv / "bin/zapcore"], env={"PYTHONPATH": ""})
    try:
        client = stack.start().account()
        call = {"method": "POST", "url": mock_api.on("POST", "/a"), "json": "{{trigger}}"}
        step = {"id": "a", "app": "http", "action": "request", "input": call}
        zap = client.start_zap({"steps": [step]})
        requests.post(zap["hook_url"], json={"n": 1}).raise_for_status()

        assert [run["status"] for run in client.finished_runs(zap)] == ["completed"]
        assert [call.json for call in mock_api.calls] == [{"n": 1}]
        assert requests.get(f"{stack.url}/admin/login/").ok
    finally:
        stack.discard()
        print(stack.output())
