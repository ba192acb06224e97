"""The database is on a small tmpfs, which needs the right to mount one."""

import errno
import json
import sqlite3
import subprocess
from contextlib import closing

import pytest
from harness import ADMIN, AGENT, REFUND, serving
from servers import eventually

APPROVE = {"rest": {"action": "approve"}}


@pytest.fixture
def disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", disk], check=True)
    yield disk
    subprocess.run(["umount", disk], check=True)


def fill(ballast, leaving):
    with ballast.open("wb", buffering=0) as file:
        with pytest.raises(OSError, check=lambda error: error.errno == errno.ENOSPC):
            file.writelines(iter(lambda: bytes(4096), None))
        file.truncate(file.tell() - leaving)


def is_unavailable(reply):
    if reply.ok:
        return False
    assert (reply.status_code, reply.json()["code"]) == (503, "unavailable")
    assert int(reply.headers["retry-after"]) > 0
    return True


# The disk runs out at another write each time.
@pytest.mark.parametrize("room", [0, 100_000, 1_000_000, 6_000_000])
def test_a_full_disk_gives_503_and_no_damage(tmp_path, disk, inbox, room):
    with serving(tmp_path, inbox, database=disk / "sayso.db") as server:

        def submit(key):
            body = {"calls": [REFUND], "state": "x" * 50_000}
            return server.send("POST", f"{AGENT}/requests", json=body, headers={"webhook-id": key})

        def approve(request):
            return server.send("POST", f"{ADMIN}/requests/{request}/decisions", json=APPROVE)

        def statuses():
            requests = server.ok("GET", f"{ADMIN}/requests?limit=1000")["items"]
            return {request["id"]: request["calls"][0]["status"] for request in requests}

        expected = {server.submit(): "pending" for _ in range(20)}
        fill(disk / "ballast", leaving=room)
        for number in range(500):
            if is_unavailable(reply := submit(f"key-{number}")):
                break
            expected[reply.json()["id"]] = "pending"
        else:
            pytest.fail("the disk never filled")
        for request in list(expected):
            if is_unavailable(approve(request)):
                break
            expected[request] = "approved"
        else:
            pytest.fail("no decision was refused")
        assert statuses() == expected

        (disk / "ballast").unlink()
        reply = submit(f"key-{number}")
        assert reply.status_code == 201
        assert approve(request).ok
        expected |= {reply.json()["id"]: "pending", request: "approved"}
        assert statuses() == expected
        assert server.ok("GET", f"{ADMIN}/audit/verify")["ok"]

        def called_back():
            bodies = [body for queue in list(inbox.queues.values()) for body, _ in queue.queue]
            return {json.loads(body)["data"]["id"] for body in bodies} & expected.keys()

        approved = {request for request, status in expected.items() if status == "approved"}
        eventually(lambda: called_back() == approved)

    with closing(sqlite3.connect(disk / "sayso.db")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert {row[0] for row in database.execute("SELECT id FROM requests")} == expected.keys()
