"""A driver and a cluster that differ in their Spark or their Python. Each is told in one sentence."""

import subprocess
import sys

import pytest

from tests.support.commands import SPARK_3, SPARK_4, WARCMILL, run
from tests.support.spark_cluster import WORKERS_AWS, SparkCluster
from tests.support.yarn import Yarn

pytestmark = [pytest.mark.yarn, pytest.mark.timeout(900)]

ANOTHER_SPARK = "The cluster runs another version of Spark than this driver's 4.1"


def refusal(*words, **options):
    (sentence,) = run(*words, status=2, **options).splitlines()
    return sentence


def inject(tmp_path, master):
    return *WARCMILL, "inject", "http://one.test/", "--dir", tmp_path / "crawl", "--master", master


def test_a_standalone_master_of_another_spark(tmp_path):
    with SparkCluster(SPARK_3) as cluster:
        words = inject(tmp_path, cluster.master)
        assert ANOTHER_SPARK in refusal(*words, env=cluster.env | {"SPARK_HOME": SPARK_4})
        assert "1 seed, 1 new" in run(*words, env=cluster.env | {"PYSPARK_PYTHON": sys.executable})


def test_a_yarn_that_holds_the_jars_of_another_spark(tmp_path):
    with Yarn(tmp_path, SPARK_3, [{}], WORKERS_AWS) as yarn:
        assert ANOTHER_SPARK in refusal(*inject(tmp_path, "yarn"), env=yarn.env | {"SPARK_HOME": SPARK_4})


def test_a_pyspark_that_was_imported_before_spark_home_was_looked_at(tmp_path):
    code = "import sys, pyspark, warcmill.cli; warcmill.cli.main(sys.argv[1:])"
    sentence = refusal(sys.executable, "-c", code, *inject(tmp_path, "local[1]")[4:], env={"SPARK_HOME": SPARK_3})
    assert "The JVM runs Spark 3.5.6 but Python has imported pyspark 4.1" in sentence


def test_executors_with_another_python(tmp_path):
    others = [f"python3.{minor}" for minor in range(10, 15) if minor != sys.version_info.minor]
    ask = "import sys; print(sys.executable)"
    found = (subprocess.run(f"{name} -c '{ask}'", shell=True, capture_output=True, text=True) for name in others)
    python = next((done.stdout.strip() for done in found if done.returncode == 0), None)
    if python is None:
        pytest.skip("needs a second version of Python on the PATH")
    with SparkCluster() as cluster:
        sentence = refusal(*inject(tmp_path, cluster.master), env=cluster.env | {"PYSPARK_PYTHON": python})
    assert f"The driver runs Python 3.{sys.version_info.minor} but the executors' {python} is Python 3." in sentence
