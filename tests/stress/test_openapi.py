"""schemathesis, from the server's own document: no 5xx, no panic, and replies as described."""

import json
import os
from collections import Counter
from contextlib import suppress

import schemathesis
from harness import ADMIN, AGENT, REFUND, authenticate, serving, session
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_headers_conformance,
    response_schema_conformance,
    status_code_conformance,
)

SEED = int(os.environ.get("SAYSO_TEST_SEED", 1))
EXAMPLES = int(os.environ.get("SAYSO_TEST_EXAMPLES", 50))
CHECKS = [
    not_a_server_error,
    status_code_conformance,
    content_type_conformance,
    response_headers_conformance,
    response_schema_conformance,
]
# What the routes accept, by the end of their path. Generated members are laid over these.
GOOD_BODIES = {
    "/requests": {"calls": [REFUND]},
    "/cancel": {"thread": "a-thread"},
    "/claim": {"call": "0", "claimant": "a-worker"},
    "/resume": {"claimant": "a-worker"},
    "/outcome": {"call": "0", "status": "succeeded"},
    "/details": {"call": "0"},
    "/decisions": {"rest": {"action": "approve"}},
    "/rotate": {},
    "/retry": {},
    "/freezes": {"reason": "An incident"},
    "/erasures": {"matching": "a-customer", "reason": "A ticket"},
}


class Subjects:
    """Makes what a route acts on, in the state in which it can."""

    def __init__(self, server, inbox):
        self.server, self.inbox, self.count = server, inbox, 0

    def approved(self, submission=None, **terms):
        body = {"calls": [REFUND]} | (submission or {})
        request = self.server.ok("POST", f"{AGENT}/requests", json=body)["id"]
        decisions = {"decisions": {"0": {"action": "approve", **terms}}}
        self.server.ok("POST", f"{ADMIN}/requests/{request}/decisions", json=decisions)
        return request

    def lift_freezes(self):
        for freeze in self.server.ok("GET", f"{ADMIN}/freezes")["items"]:
            assert self.server.send("DELETE", f"{ADMIN}/freezes/{freeze['id']}").ok

    def of(self, path):
        self.count += 1
        if path.endswith("/keys"):
            return {"name": "laptops"}
        if "{name}" in path:
            self.server.ok("POST", f"{ADMIN}/agents", json={"name": f"agent-{self.count}"})
            return {"name": f"agent-{self.count}"}
        if "/freezes/" in path:
            freeze = {"reason": "An incident", "tools": [f"tool-{self.count}"]}
            return {"id": self.server.ok("POST", f"{ADMIN}/freezes", json=freeze)["id"]}
        if "/grants/" in path:
            call = {"tool": "refund", "arguments": {"amount": 50000 + self.count}}
            self.approved({"calls": [call]}, grant="1h")
            return {"id": self.server.ok("GET", f"{ADMIN}/grants")["items"][0]["id"]}
        if path.endswith("/retry"):
            # As a proxy, the inbox is sent the whole address, and takes it for a path.
            self.inbox.fail_once.add(f"http://127.0.0.1:{self.inbox.server_port}/resume"[1:])
            return {"id": self.approved()}
        if path.endswith("/resume"):
            request = self.server.submit()
            self.server.ok(
                "POST", f"{ADMIN}/requests/{request}/decisions", json={"rest": {"action": "reject"}}
            )
            return {"agent": "shop", "id": request}
        if path.endswith(("/claim", "/outcome")):
            return {"agent": "shop", "id": self.approved()}
        return {"agent": "shop", "id": self.server.submit() if "{id}" in path else None}


def make_real(case, subjects, overlay):
    real = subjects.of(case.path)
    case.path_parameters = {name: real[name] for name in case.path_parameters or {}}
    case.query = dict(list((case.query or {}).items())[:overlay])
    if case.path.endswith("/context"):
        case.query["call"] = "0"
    good_bodies = GOOD_BODIES | {"/agents": {"name": f"new-{subjects.count}"}}
    good = good_bodies.get(case.path[case.path.rindex("/") :])
    if good is not None and case.operation.body:
        members = list(case.body.items())[:overlay] if isinstance(case.body, dict) else []
        case.body, case.media_type = good | dict(members), "application/json"


def confined_to(inbox):
    """The last step before the wire: whatever agent is registered, it resumes at the stand-in."""

    def prepare(request):
        if request.path_url.startswith(f"{ADMIN}/agents"):
            body = None
            with suppress(TypeError, ValueError):
                body = json.loads(request.body)
            if isinstance(body, dict) and ("name" in body or "resume_url" in body):
                request.prepare_body(None, None, body | {"resume_url": inbox.resume_url})
        return authenticate(request)

    return prepare


def exercise(operation, subjects, client):
    statuses = Counter()
    cases = st.one_of(operation.as_strategy(generation_mode=mode) for mode in GenerationMode)

    @seed(SEED)
    @settings(
        max_examples=EXAMPLES,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(cases, st.sampled_from([0, 1, 2, 99, None]))
    def run(case, overlay):
        """`overlay` counts the generated members to keep. With None, the case goes as it is."""
        if overlay is not None:
            make_real(case, subjects, overlay)
        if "wait" in (case.query or {}):
            # A pending request would hold the reply for up to a minute.
            subjects.server.send("POST", f"{ADMIN}/requests/cancel", json={"agent": "shop"})
        reply = case.call(session=client, auth=client.auth, allow_redirects=False)
        statuses[reply.status_code] += 1
        case.validate_response(reply, checks=CHECKS)

    run()
    return statuses


def test_every_operation_keeps_to_the_document(tmp_path, inbox, subtests):
    with serving(tmp_path, inbox) as server, session() as client:
        client.auth = confined_to(inbox)
        schema = schemathesis.openapi.from_dict(server.ok("GET", "/openapi.json"))
        schema.config.update(base_url=server.url)
        subjects = Subjects(server, inbox)
        operations = [result.ok() for result in schema.get_all_operations()]
        assert operations
        for operation in operations:
            with subtests.test(operation.label):
                subjects.lift_freezes()
                statuses = exercise(operation, subjects, client)
                print(operation.label, dict(sorted(statuses.items())))
                assert min(statuses) < 300, "nothing got past authentication and validation"
        assert server.ok("GET", f"{ADMIN}/audit/verify")["ok"]
