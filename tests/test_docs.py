import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import comoment

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def python_blocks(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [*filter(python_blocks, PAGES)], ids=lambda page: page.name)
def test_python_blocks_run_top_to_bottom(page, tmp_path, monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "agg")
    (tmp_path / "page.py").write_text("\n".join(python_blocks(page)), "utf-8")
    run = subprocess.run([sys.executable, "page.py"], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr


def commands(page):
    """All but those that serve until stopped, or need a cluster. Their own tests run those."""
    lines = re.findall(r"^(?:bin/)?comoment (.+)", page.read_text("utf-8"), re.MULTILINE)
    return [shlex.split(line) for line in lines if not re.search("^explore|--scheduler", line)]


@pytest.mark.parametrize("page", [*filter(commands, PAGES)], ids=lambda page: page.name)
def test_commands_run_top_to_bottom(page, tmp_path):
    subprocess.run([sys.executable, ROOT / "tools/write_homes.py"], cwd=tmp_path, check=True)
    for words in commands(page):
        command = [sys.executable, "-m", "comoment", *words]
        run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert run.returncode == 0, run.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_that_exist(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_public_name_is_listed_and_loads():
    first_cells = re.findall(
        r"^\| (.*?) \|", (ROOT / "docs/api.md").read_text("utf-8"), re.MULTILINE
    )
    listed = set(re.findall(r"`(\w+)`", " ".join(first_cells)))
    assert listed == set(comoment.__all__)
    assert all(getattr(comoment, name).__doc__ for name in listed)
