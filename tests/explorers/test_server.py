"""The server's guards, and what happens to a tab when things go wrong."""

import base64
import json
import os
import queue
import subprocess
import sys
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import psutil
import pytest
from websockets.exceptions import ConnectionClosedError, InvalidStatus
from websockets.sync.client import connect

from comoment.explorers.catalogue import EXPLORERS
from comoment.explorers.launch import browser_at
from comoment.explorers.session import Session
from comoment.explorers.uploads import LARGEST_UPLOAD, Shelf


def get(server, path, **headers):
    with closing(HTTPConnection("127.0.0.1", server.port)) as connection:
        connection.request("GET", path, headers=headers)
        return connection.getresponse().status


@contextmanager
def live(server, name="pca", **options):
    address = f"ws://127.0.0.1:{server.port}/{name}/live"
    with connect(address, proxy=None, **{"origin": server.origin, **options}) as socket:
        yield socket


def ask(socket, message):
    socket.send(message if isinstance(message, str | bytes) else json.dumps(message))
    while (reply := json.loads(socket.recv(30)))["type"] == "progress":
        pass
    return reply


def opening(token="", query="", table=""):
    return {"type": "open", "token": token, "query": query, "table": table}


def upload(content, name="t.csv", **changes):
    data = base64.b64encode(content).decode()
    return {
        "type": "upload",
        "name": name,
        "size": len(content),
        "offset": 0,
        "data": data,
        **changes,
    }


def command(*arguments, **options):
    run = [sys.executable, "-m", "comoment", *map(str, arguments)]
    return subprocess.run(run, capture_output=True, text=True, timeout=60, **options)


def test_it_listens_on_the_loopback_address_alone(served):
    sockets = psutil.Process(served.process.pid).net_connections()
    assert {one.laddr.ip for one in sockets if one.status == "LISTEN"} == {"127.0.0.1"}


def test_another_host_or_origin_is_refused(served):
    assert get(served, "/") == get(served, "/", Host=f"localhost:{served.port}") == 200
    assert get(served, "/", Host=f"other.test:{served.port}") == 403
    assert get(served, "/pca/cover", Origin="http://other.test") == 403
    for origin in ("http://other.test", "http://127.0.0.1:1", "null", None):
        with pytest.raises(InvalidStatus, match="403"), live(served, origin=origin):
            pass


@pytest.mark.parametrize("path", ["/assets/../server.py", "/assets/types.js", "/%2e%2e/x", "/nope"])
def test_only_its_own_assets_are_served(served, path):
    assert get(served, path) == 404


def test_the_users_table_needs_the_token(serving, own_table):
    with serving(own_table.path) as server:
        for token in ("", "wrong", "é"):
            with live(server) as socket:
                reply = ask(socket, opening(token, "data=own"))
                assert own_table.path.name not in json.dumps(reply)
                assert "address that comoment printed" in ask(socket, upload(b"a\n1\n2"))["notice"]
        with live(server) as socket:
            assert ask(socket, opening(server.token))["parts"]["values"]["data"] == "own"


def test_the_browser_gets_to_the_users_table_with_no_token_in_its_arguments(
    serving, own_table, page, tab_of, monkeypatch
):
    opened = queue.SimpleQueue()
    monkeypatch.setattr("webbrowser.open", opened.put)
    with serving(own_table.path) as server:
        with browser_at(f"{server.origin}/pca#token={server.token}", secret=True):
            argument = opened.get(timeout=30)
            folder = Path(url2pathname(urlsplit(argument).path)).parent
            assert server.token not in argument
            assert folder.stat().st_mode & 0o077 == 0
            page.goto(argument)
            assert tab_of(page).settle().page.locator('[name="data"]').input_value() == "own"
        page.close()
    assert not folder.exists()


def test_with_no_table_the_browsers_arguments_hold_a_ticket_that_works_once(tmp_path, open_page):
    # The test's browser prints its argument, after the command's own two lines.
    run = [sys.executable, "-u", "-m", "comoment", "explore", "--port", "0"]
    settings = os.environ | {"BROWSER": "echo %s"}
    with subprocess.Popen(run, stdout=subprocess.PIPE, text=True, env=settings) as process:
        try:
            address, _, argument = (process.stdout.readline().strip() for _ in range(3))
            token = address.partition("#token=")[2]
            assert token not in argument
            for expected in token, None:
                with open_page() as page:
                    page.goto(argument)
                    assert page.evaluate("localStorage.getItem('token')") == expected
        finally:
            process.terminate()


def test_columns_can_be_left_out_as_a_message_advises(serving, tmp_path):
    (path := tmp_path / "t.csv").write_text("a,b,cost\n1.5,4,$2\n2.5,1,€3\n4.5,7,$5\n", "utf-8")
    assert "--drop" in command("explore", path, "--no-browser").stderr
    with serving(path, "--drop", "cost") as server, live(server, "matrix") as socket:
        reply = ask(socket, opening(server.token))
    assert reply["charts"]["matrix"]["x"]["categories"] == ["a", "b"]
    assert "drop=('cost',)" in reply["parts"]["code"]


def test_a_bad_message_gets_a_notice_and_changes_nothing(served):
    drag = {"type": "drag", "panel": "raw", "mark": "rows", "index": 0, "x": 1, "y": 1}
    with live(served) as socket:
        ask(socket, opening(served.token, "points=50"))
        for message in [
            *("not json", b"\x00", "[]", "[" * 5000, {"type": 3}, {"type": "dance"}),
            {"type": "set", "name": "own", "value": "1"},
            {"type": "set", "name": "points", "value": 60},
            {"type": "press", "name": "view"},
            drag | {"x": float("nan")},
            drag | {"panel": "other"},
            upload(b"a\n1", size=LARGEST_UPLOAD + 1),
            upload(b"a\n1", size=1),
            upload(b"a\n1", offset=5),
            upload(b"a\n1", data="%%"),
        ]:
            reply = ask(socket, message)
            assert reply["failed"], message
            assert "could not be worked out" not in reply["notice"]
            assert not reply["parts"]
        assert ask(socket, drag)["parts"]["query"].startswith("points=50&edits=")


def test_a_message_past_the_limit_ends_that_connection(served):
    with live(served) as socket, pytest.raises(ConnectionClosedError, match=r"1009|no close frame"):
        ask(socket, "x" * (2**20 + 1))


def test_a_dropped_file_is_named_without_its_folders_and_then_removed(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    session = Session(EXPLORERS["pca"](), Shelf(), print)
    reply = session.answer(upload(b"a,b\n1.5,2.5\n2.5,1.5\n4.5,7.5", "C:\\some/where\\t.csv"))
    assert "read_table('t.csv')" in reply["parts"]["code"]
    assert not list(tmp_path.iterdir())


def test_slow_work_reports_can_be_stopped_and_holds_up_no_other_tab(served):
    with live(served, "autoencoder") as slow, live(served) as other:
        ask(slow, opening(query="units=128&seed=17&playing=0"))
        slow.send(json.dumps({"type": "set", "name": "epoch", "value": "80"}))
        assert json.loads(slow.recv(30))["stage"] == "Training"
        assert ask(other, opening())["parts"]["readings"]
        stopped = ask(slow, {"type": "stop"})
        assert (stopped["notice"], stopped["parts"]) == ("Stopped.", {})


def test_tabs_keep_their_own_state_and_table(visit, own_table, served):
    one, other = visit("pca"), visit("pca")
    before = other.readings()
    one.upload(own_table.path)
    other.page.reload()
    assert other.settle().readings() == before != one.readings()
    one.page.goto(f"{served.origin}/scree")
    assert one.settle().page.locator('select[name="data"]').input_value() == "own"


def test_a_bad_file_dropped_on_the_page_gets_the_command_lines_message(visit, tmp_path):
    content = "a,b\n" + "1.5,2.5\n3.5,1.5\n" * 40 + "4.5,soon\n"
    (tmp_path / "bad.csv").write_text(content)
    refused = command("explore", "bad.csv", "--no-browser", cwd=tmp_path)
    assert refused.returncode == 2
    tab = visit("covariance?correlation=0.2")
    before = tab.readings()
    dropped = tab.page.evaluate_handle(
        "text => { const all = new DataTransfer(); all.items.add(new File([text], 'bad.csv'));"
        " return all; }",
        content,
    )
    tab.page.dispatch_event(".cx-main", "drop", {"dataTransfer": dropped})
    shown = tab.page.locator(".cx-banner p").text_content()
    advice = " options go on the command line: comoment explore file."
    assert shown.lower() == refused.stderr.removeprefix("error:").strip().lower() + advice
    assert tab.settle().readings() == before


def test_a_large_upload_shows_progress_and_can_be_stopped(visit, tmp_path):
    (tmp_path / "large.csv").write_text("a,b\n" + "1.25,2.5\n3.5,1.75\n" * 3_000_000)
    tab = visit("pca")
    before = tab.readings()
    tab.page.locator('[type="file"]').set_input_files(tmp_path / "large.csv")
    tab.page.get_by_role("button", name="Stop", exact=True).click()
    tab.page.get_by_text("Stopped.").wait_for()
    assert tab.settle().readings() == before


def test_a_lost_connection_says_so_and_recovers_its_state(serving, visit, open_page):
    with serving() as first:
        tab = visit("secretary", first)
        tab.set("cutoff", 11)
        tab.press("Pass")
        before = tab.readings(), tab.remark()
    tab.page.get_by_text("connection to comoment is lost").wait_for()
    with serving(port=first.port):
        tab.page.locator(".cx:not([data-lost])").wait_for()
        assert (tab.settle().readings(), tab.remark(), tab.notice()) == (*before, "")
        tab.press("Pass")
        assert tab.remark().startswith("Candidate 3")
        tab.page.close()
    open_page.faults[:] = [fault for fault in open_page.faults if "WebSocket" not in fault]


def test_a_port_that_is_taken_gets_a_message(served):
    refused = command("explore", "--no-browser", "--port", served.port)
    assert (refused.returncode, "Pass another --port" in refused.stderr) == (2, True)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the process's memory map")
def test_no_page_waits_for_a_library_that_it_does_not_need(serving):
    def libraries_after(server, names):
        for name in names:
            with live(server, name) as socket:
                for query in ["", *(query for query, _ in EXPLORERS[name].tour)]:
                    assert ask(socket, opening(query=query))["charts"]
        maps = psutil.Process(server.process.pid).memory_maps()
        folders = {part for mapped in maps for part in Path(mapped.path).parts}
        return folders & {"scipy", "sklearn", "llvmlite"}

    fitting = {"kernel", "autoencoder", "pipeline"}
    with serving() as server:
        assert libraries_after(server, EXPLORERS.keys() - fitting) == set()
        assert libraries_after(server, fitting) == {"scipy", "sklearn"}
