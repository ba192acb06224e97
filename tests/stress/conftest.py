"""Bad input and scarce resources, against the binary that SAYSO_TEST_BINARY names."""

import threading

import pytest
from servers import Inbox


@pytest.fixture(scope="module")
def inbox():
    with Inbox() as inbox:
        threading.Thread(target=inbox.serve_forever).start()
        yield inbox
        inbox.shutdown()
