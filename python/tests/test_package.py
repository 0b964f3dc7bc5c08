"""What is installed: its types, and the manual's examples."""

import doctest
import subprocess
import sys
from pathlib import Path

import plansight
import pytest


def test_the_installed_package_is_the_one_tested():
    assert Path(plansight.__file__).is_relative_to(sys.prefix)


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_manual_shows_real_output(page):
    text = Path(page).read_text(encoding="utf-8").replace("```", "")
    failed, attempted = doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest(text, {}, "manual", None, 0))
    assert attempted > 0 and failed == 0


def test_a_type_checker_sees_the_results(tmp_path):
    program = """
import plansight
reveal_type(plansight.inspect("SELECT 1").output[0].sources)
reveal_type(plansight.Session(user="analyst").check(["SELECT 1"]))
plansight.explain("SELECT 1", stage="physical")
"""
    command = [sys.executable, "-m", "mypy", "--strict", "-c", program]
    said = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False).stdout
    assert "tuple[str, ...]" in said.replace("builtins.", "")
    assert "Checked | plansight._errors.Error]" in said
    assert ":5: error" in said and "Found 1 error" in said


def test_the_stub_matches_the_native_module(tmp_path):
    command = [sys.executable, "-m", "mypy.stubtest", "plansight._native"]
    assert subprocess.run(command, cwd=tmp_path, check=False).returncode == 0
