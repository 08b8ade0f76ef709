from dataclasses import dataclass

import pytest
from kernelwright_build.cli import main


@dataclass
class Ran:
    status: int
    out: str
    err: str


@pytest.fixture
def command(capsys):
    """Runs the kernelwright command in this process, where a traceback would fail the test."""

    def run(*arguments):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return Ran(status, *capsys.readouterr())

    return run


@pytest.fixture
def project(command, tmp_path, monkeypatch):
    """A new project, which is the current folder."""
    folder = tmp_path / "some folder" / "my-ops"
    assert command("new", folder).status == 0
    monkeypatch.chdir(folder)
    return folder
