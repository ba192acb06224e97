"""Checks of sayso against code that others wrote.

Run the Rust tests first, with SAYSO_TEST_RECORD naming a folder; then `pytest` with the same value.
"""

import json
import os
from pathlib import Path

import pytest


@pytest.fixture
def binary(pytestconfig):
    built = pytestconfig.rootpath.parents[1] / "target/debug/sayso"
    return os.environ.get("SAYSO_TEST_BINARY", built)


@pytest.fixture
def recorded():
    """Reads all that the stand-ins recorded of one kind."""

    def read(kind):
        folder = Path(os.environ["SAYSO_TEST_RECORD"], kind)
        payloads = [json.loads(path.read_bytes()) for path in sorted(folder.glob("*.json"))]
        assert payloads, f"nothing was recorded in {folder}"
        return payloads

    return read
