import subprocess
import sys

import pytest

# In a mount namespace of its own, where the system's time zones are hidden as in a slim container image.
WITHOUT_ZONES = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
HIDE = 'mount -t tmpfs none /usr/share/zoneinfo && exec "$@"'
INDEX_ONE = """
import pyarrow as pa
from warcmill.archive.index.columnar import SCHEMA, cdxj_lines, index_table
from warcmill.parse.seeds.nutch_dump import zone_named

row = {field.name: None if field.nullable else 1 for field in SCHEMA}
table = index_table(pa.Table.from_pylist([row | {"url": "http://a.test/", "fetch_time": 1715997490000}]))
print(cdxj_lines(table)[0].decode().split()[1], table["fetch_time"][0].as_py(), zone_named("Asia/Tokyo"))
"""


def test_times_need_no_time_zones_from_the_system():
    try:
        subprocess.run([*WITHOUT_ZONES, HIDE, "sh", "true"], check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("this system gives no mount namespace")
    shown = subprocess.check_output([*WITHOUT_ZONES, HIDE, "sh", sys.executable, "-c", INDEX_ONE], text=True)
    assert shown.strip() == "20240518015810 2024-05-18 01:58:10+00:00 Asia/Tokyo"
