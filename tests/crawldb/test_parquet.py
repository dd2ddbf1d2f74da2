import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from warcmill.crawldb.parquet import conform, write_table
from warcmill.crawldb.schemas import CRAWLDB_TABLES, SEGMENT_TABLES
from warcmill.storage import open_store

# Those of the vectorised reader, in 3.5 and 4.1.
SPARK_READS = {"PLAIN", "RLE", "RLE_DICTIONARY", "DELTA_BINARY_PACKED", "DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"}


@pytest.mark.parametrize("spec", (CRAWLDB_TABLES | SEGMENT_TABLES).values(), ids=lambda spec: spec.name)
def test_every_encoding_is_one_that_spark_reads(tmp_path, spec):
    write_table(open_store(str(tmp_path)), "table", conform(pa.table({"host_key": ["a"]}), spec.schema))
    (group,) = pq.read_metadata(tmp_path / "table").to_dict()["row_groups"]
    assert {encoding for column in group["columns"] for encoding in column["encodings"]} <= SPARK_READS
