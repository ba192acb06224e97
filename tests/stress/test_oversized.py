"""Input at and beyond the limits, with 256 MiB for the server's heap and stacks.

A refusal is quick if it comes before the input ends, so several inputs here never do.
"""

import json
import select
import socket
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from harness import ADMIN, AGENT, REFUND, serving
from servers import TOKEN

MIB = 1 << 20
CAP_MIB = 256
SUBMIT = f"{AGENT}/requests"
ROUTES = [SUBMIT, f"{AGENT}/cancel", f"{ADMIN}/agents", f"{ADMIN}/requests/cancel"]
DEEP = {
    "arrays": "[" * 200_000 + "]" * 200_000,
    "objects": '{"a":' * 100_000 + "1" + "}" * 100_000,
    "one level too many": '{"a":' * 65 + "1" + "}" * 65,
}


def repeated(item):
    return "[" + ",".join([item] * ((MIB - 200) // (len(item) + 1))) + "]"


# Each costs the most memory for its bytes in one part of the server.
DENSE = {
    "numbers": repeated("0"),
    "nested arrays": repeated("[" * 60 + "]" * 60),
    "nested objects": repeated('{"":' * 60 + "0" + "}" * 60),
    "secrets": '{"token":[' + ",".join(f'"{n:08}"'[::-1] for n in range(95_000)) + "]}",
    "invisible text": '"' + "\x7f" * (MIB - 200) + '"',
}


@pytest.fixture
def server(tmp_path, inbox):
    with serving(tmp_path, inbox, wrapper=["prlimit", f"--data={CAP_MIB * MIB}"]) as server:
        yield server
        assert server.process.poll() is None, (tmp_path / "log").read_text()[-500:]
        server.submit()
        assert server.peak_mib() < CAP_MIB


def status_of_endless(server, start, piece):
    """Sends `start`, then `piece` until the server answers."""
    with socket.create_connection(("127.0.0.1", server.port), timeout=10) as connection:
        connection.sendall(start.encode())
        sent = 0
        with suppress(ConnectionError):
            while piece and not select.select([connection], [], [], 0)[0]:
                connection.sendall(piece.encode())
                sent += len(piece)
                # The kernel's buffers hold some megabytes that the server never reads.
                assert sent < 32 * MIB, "the server is still reading"
        return int(connection.recv(12).split()[1])


def head(path, framing):
    return f"POST {path} HTTP/1.1\r\nhost: x\r\nauthorization: Bearer {TOKEN}\r\n{framing}\r\n\r\n"


def refund_with(value):
    return '{"calls":[{"tool":"refund","arguments":{"amount":40000,"a":' + value + "}}]}"


def test_a_long_body_is_refused_unread(server):
    for path in ROUTES:
        for length in [4 * MIB + 1, 1 << 60]:
            assert status_of_endless(server, head(path, f"content-length: {length}"), "") == 413


def test_chunks_without_end_are_refused(server):
    for path in ROUTES:
        for chunks in ["1000\r\n" + " " * 4096 + "\r\n", ("10\r\n" + " " * 16 + "\r\n") * 200]:
            start = head(path, "transfer-encoding: chunked")
            assert status_of_endless(server, start, chunks) == 413


@pytest.mark.parametrize(
    ("start", "piece"),
    [
        ("GET /healthz?", "a"),
        ("GET /healthz HTTP/1.1\r\nx: ", "a"),
        ("GET /healthz HTTP/1.1\r\n", "x: a\r\n"),
    ],
    ids=["address", "one header", "many headers"],
)
def test_a_head_without_end_is_refused(server, start, piece):
    assert status_of_endless(server, start, piece * 4096) in {414, 431}


@pytest.mark.parametrize("deep", DEEP.values(), ids=DEEP)
def test_deep_json_is_refused_in_every_field(server, deep):
    schemas = server.ok("GET", "/openapi.json")["components"]["schemas"]
    request = server.submit()

    def each_field(schema, good):
        return [good | {field: "DEEP"} for field in schemas[schema]["properties"]]

    edit = {"action": "edit", "arguments": {}}
    bodies = {
        SUBMIT: [
            {"pause": "DEEP"},
            {"calls": [REFUND | {"arguments": deep}]},
            *each_field("Submission", {"calls": [REFUND]}),
            *({"calls": [call]} for call in each_field("SubmittedCall", REFUND)),
        ],
        f"{AGENT}/cancel": each_field("CancelScope", {}),
        f"{SUBMIT}/{request}/claim": [{"call": "0", "claimant": "DEEP"}],
        f"{SUBMIT}/{request}/outcome": [{"call": "0", "status": "failed", "detail": "DEEP"}],
        f"{ADMIN}/requests/cancel": each_field("RequestFilter", {}),
        f"{ADMIN}/requests/{request}/details": each_field("DetailsQuery", {"call": "0"}),
        f"{ADMIN}/requests/{request}/decisions": [
            *each_field("Decisions", {}),
            *({"decisions": {"0": one}} for one in each_field("Decision", edit)),
        ],
        f"{ADMIN}/agents": [{"name": "DEEP"}, {"name": "new", "resume_headers": "DEEP"}],
    }
    for path, some in bodies.items():
        for body in some:
            reply = server.send("POST", path, data=json.dumps(body).replace('"DEEP"', deep))
            assert reply.status_code == 422, (path, str(body)[:200])
            assert len(reply.content) < 1000
    assert server.ok("GET", f"{SUBMIT}/{request}")["status"] == "pending"


def test_a_huge_condition_is_refused(server):
    server.submit()
    assert server.ok("GET", f"{ADMIN}/audit", params={"when": "((true))"})["items"]
    for when in [
        "(" * 2000 + "true" + ")" * 2000,
        "[" * 2000 + "]" * 2000 + " == []",
        "true ? true : " * 290 + "true",
        "args" + ".a" * 2000,
        "args" + "[0]" * 1300,
        "1" + "+1" * 2000 + " > 0",
        "true || " * 2000 + "true",
    ]:
        reply = server.send("GET", f"{ADMIN}/audit", params={"when": when})
        assert reply.status_code == 422, when[:40]


def test_a_costly_condition_runs_out_of_steps(server):
    server.submit()
    loops = f"{list(range(100))}.all(x, " * 5 + "true" + ")" * 5
    doubling = f"['{'a' * 2000}']" + ".map(x, [x, x, x, x, x, x, x, x].join())" * 7 + " == []"
    for when in [loops, doubling]:
        reply = server.send("GET", f"{ADMIN}/audit", params={"when": when})
        assert reply.status_code in {200, 422}
        assert "steps" in reply.text, reply.text[:300]


@pytest.mark.parametrize("dense", DENSE.values(), ids=DENSE)
def test_the_densest_body_is_taken_shown_and_decided(server, dense):
    request = server.ok("POST", SUBMIT, data=refund_with(dense))["id"]
    server.ok("POST", f"{ADMIN}/requests/{request}/details", json={"call": "0"})
    server.ok("POST", f"{ADMIN}/requests/{request}/decisions", json={"rest": {"action": "approve"}})
    server.ok("POST", f"{SUBMIT}/{request}/claim", json={"call": "0", "claimant": "a-worker"})
    server.ok("GET", f"{ADMIN}/audit", params={"when": "args.amount > 1"})
    print(f"peak: {server.peak_mib()} MiB")


@pytest.mark.parametrize("dense", DENSE.values(), ids=DENSE)
def test_a_dense_value_that_a_condition_reads_approves_nothing(server, dense):
    body = '{"calls":[{"tool":"refund","arguments":{"amount":' + dense + "}}]}"
    assert server.ok("POST", SUBMIT, data=body)["calls"][0]["status"] != "approved"


def test_many_dense_bodies_at_once_are_taken_or_put_off(server):
    def submit(dense):
        return server.send("POST", SUBMIT, data=refund_with(dense)).status_code

    bodies = [*DENSE.values()] * 10
    with ThreadPoolExecutor(len(bodies)) as pool:
        statuses = Counter(pool.map(submit, bodies))
    print(f"{dict(statuses)}, peak: {server.peak_mib()} MiB")
    assert 201 in statuses
    assert statuses.keys() <= {201, 429, 503}


def test_many_strangers_with_unfinished_bodies(server):
    start = head(SUBMIT, f"content-length: {MIB}").encode() + b" " * (MIB - 1)

    def stall(_):
        connection = socket.create_connection(("127.0.0.1", server.port), timeout=2)
        with suppress(OSError):
            connection.sendall(start)
        return connection

    with ThreadPoolExecutor(100) as pool:
        connections = list(pool.map(stall, range(400)))
    server.ok("GET", "/healthz")
    print(f"peak: {server.peak_mib()} MiB")
    for connection in connections:
        connection.close()
