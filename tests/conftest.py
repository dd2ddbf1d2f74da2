import os
import signal
from pathlib import Path

import pytest

from warcmill import clock

SHARED_SETS = Path(__file__).resolve().parents[2] / "shared" / "sets"

# Set before any test imports boto3, so that none can reach AWS or its metadata service by accident.
os.environ.update(
    AWS_ACCESS_KEY_ID="testing",
    AWS_SECRET_ACCESS_KEY="testing-secret",
    AWS_DEFAULT_REGION="us-east-1",
    AWS_EC2_METADATA_DISABLED="true",
    AWS_ENDPOINT_URL="http://127.0.0.1:9",
    SPARK_LOCAL_IP="127.0.0.1",
)
# A background job ignores SIGINT, and so would the shell scripts that the tests press Ctrl-C on.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def shared_sets():
    if not SHARED_SETS.is_dir():
        pytest.skip("the public test data is not at ../shared/sets")
    return SHARED_SETS


@pytest.fixture(autouse=True)
def fetch_clock():
    """A task that ran while a test had moved the system's clock would leave its own clock moved."""
    clock.synchronise()


def pytest_collection_modifyitems(items):
    """The slow folders first, so that the parallel workers end together."""
    slow = "cluster", "spark", "jobs", "rank", "render", "tutorials", "items", "server"
    items.sort(key=lambda item: slow.index(folder) if (folder := item.path.parent.name) in slow else len(slow))
