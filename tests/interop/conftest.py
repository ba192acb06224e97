"""Checks of sayso against code that others wrote.

Run the Rust tests first, with SAYSO_TEST_RECORD naming a folder; then `pytest` with the same value.
"""

import json
import os
import threading
import uuid
from pathlib import Path

import pytest
from servers import Inbox

# Before any framework is imported: nothing may leave loopback.
os.environ.update(
    LANGCHAIN_TRACING_V2="false",
    LANGSMITH_TRACING="false",
    LANGGRAPH_CLI_NO_ANALYTICS="1",
    LANGGRAPH_NO_VERSION_CHECK="true",
    OPENAI_AGENTS_DISABLE_TRACING="true",
    OTEL_SDK_DISABLED="true",
)


@pytest.fixture(scope="session")
def binary(pytestconfig):
    built = pytestconfig.rootpath.parents[1] / "target/debug/sayso"
    return os.environ.get("SAYSO_TEST_BINARY", built)


@pytest.fixture(scope="session")
def inbox():
    with Inbox() as inbox:
        threading.Thread(target=inbox.serve_forever).start()
        yield inbox
        inbox.shutdown()


@pytest.fixture
def thread():
    """A conversation of this test's own, since tests share servers."""
    return str(uuid.uuid4())


@pytest.fixture
def recorded():
    """Reads all that the stand-ins recorded of one kind."""

    def read(kind):
        folder = Path(os.environ["SAYSO_TEST_RECORD"], kind)
        payloads = [json.loads(path.read_bytes()) for path in sorted(folder.glob("*.json"))]
        assert payloads, f"nothing was recorded in {folder}"
        return payloads

    return read
