from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def in_the_repository(monkeypatch):
    """The examples are there. The package is not importable from there, so the installed one is tested."""
    monkeypatch.chdir(Path(__file__).parents[2])
