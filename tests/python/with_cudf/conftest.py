import pytest


@pytest.fixture
def watched(watched):
    """cuDF never releases a schema that it imports. A leaked array still shows in `live_bytes`."""
    return [name for name in watched if name != "live_exports"]
