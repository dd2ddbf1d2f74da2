import pytest

from warcmill.crawldb.crawl import Crawl
from warcmill.errors import UsageError


@pytest.mark.parametrize(
    ("given", "words"),
    [({"fetch.headers.Connection": "close"}, "Connection"), ({"fetch.proxy": "http://proxy.test:99999"}, "proxy")],
)
def test_a_request_that_no_task_could_send_is_refused_at_the_start(tmp_path, given, words):
    with pytest.raises(UsageError, match=words):
        Crawl.open(str(tmp_path), given, create=True).check_settings()
