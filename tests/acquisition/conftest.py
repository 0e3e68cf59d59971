import uuid

import pytest


@pytest.fixture
def name():
    """A stream name that no other test uses, and so has no remembered channels."""
    return f"amp 脑电 {uuid.uuid4().hex[:8]}"
