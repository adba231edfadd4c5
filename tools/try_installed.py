"""Use an installed comoment as the README says to. bin/test-install runs this with its Python."""

import json
import os
import re
import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

from websockets.sync.client import connect

README = Path("README.md").read_text("utf-8")
LARGE_FIT = """
import sys, numpy as np, comoment
X = np.random.default_rng(0).normal(size=(500_000, 10))
weights = comoment.LinearRegression().fit(X, X @ np.arange(10.0) + X[::-1, 0]).coef_
assert np.allclose(weights, np.arange(10.0), atol=0.02), weights
assert "llvmlite" in sys.modules, "the fit is too small to need a kernel"
print("compiled" if "numba" in sys.modules else "loaded")
"""


def environment(home):
    """Python's bytecode is kept aside, which only spares compiling it for each command."""
    path = f"{Path(sys.executable).parent}:{os.defpath}"
    kept = {name: os.environ[name] for name in ["LD_LIBRARY_PATH"] if name in os.environ}
    return {"PATH": path, "HOME": str(home), "PYTHONPYCACHEPREFIX": f"{Path.cwd()}/pyc", **kept}


def run(home, *command):
    done = subprocess.run(command, env=environment(home), capture_output=True, text=True)
    assert done.returncode == 0, f"{command}\n{done.stderr}"
    assert "Warning" not in done.stderr, f"{command}\n{done.stderr}"
    return done.stdout.strip()


def follow_readme(home):
    commands = re.findall(r"^(?:bin/)?(comoment [a-z]+ .*)", README, re.MULTILINE)
    programs = re.findall(r"^```python\n(.*?)^```", README, re.DOTALL | re.MULTILINE)
    assert commands
    assert programs
    for command in commands:
        assert run(home, "sh", "-c", command)
        for written in re.findall(r"--(?:report|scores|output) (\S+)", command):
            assert Path(written).stat().st_size
    for program in programs:
        assert run(home, "python", "-c", program)


def explore(home):
    command = ["comoment", "explore", "--no-browser", "--port", "0"]
    with subprocess.Popen(command, env=environment(home), stdout=subprocess.PIPE, text=True) as app:
        try:
            host = re.search(r"http://([\d.:]+)", app.stdout.readline())[1]
            pages = re.findall(r'data-cover="(\w+)"', fetch(host, "/"))
            assert pages
            for asset in ("page.js", "page.css"):
                assert fetch(host, f"/assets/{asset}")
            for page in pages:
                with connect(f"ws://{host}/{page}/live", origin=f"http://{host}") as socket:
                    socket.send(json.dumps({"type": "open", "query": "", "token": ""}))
                    answer = next(m for m in map(json.loads, socket) if m["type"] == "answer")
                    assert answer["charts"], (page, answer)
                    assert "failed" not in answer, (page, answer)
        finally:
            app.terminate()


def fetch(host, path):
    with closing(HTTPConnection(host)) as connection:
        connection.request("GET", path)
        response = connection.getresponse()
        assert response.status == 200, path
        return response.read().decode()


if __name__ == "__main__":
    locked, home = Path(sys.prefix), Path("home").resolve()
    assert not any(os.access(folder, os.W_OK) for folder, _, _ in os.walk(locked))
    home.mkdir()
    fits = [run(where, "python", "-c", LARGE_FIT) for where in (locked, home, home)]
    assert fits == ["compiled", "compiled", "loaded"], fits
    follow_readme(locked)
    explore(locked)
    run(locked, "python", "-c", "import comoment as c; c.plot.correlation('example:iris')")
