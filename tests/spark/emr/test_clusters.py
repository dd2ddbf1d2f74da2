import gzip

import boto3
import pytest
from moto.emr.responses import ElasticMapReduceResponse

from tests.support.emr import emr_json, run_emr
from tests.support.moto_server import moto_server
from warcmill.errors import UsageError
from warcmill.spark.emr.clusters import Emr, log_tails
from warcmill.spark.emr.fleets import Fleets
from warcmill.storage import open_store


@pytest.fixture(scope="module")
def endpoint():
    with moto_server() as endpoint:
        yield endpoint


@pytest.fixture
def launch(endpoint, monkeypatch, capsys):
    monkeypatch.setenv("AWS_ENDPOINT_URL_EMR", endpoint)
    # moto has no fleets.
    fleets = (
        '{"InstanceFleets": [{"InstanceFleetType": "TASK", "TargetSpotCapacity": 24, "ProvisionedSpotCapacity": 16}]}'
    )
    monkeypatch.setattr(ElasticMapReduceResponse, "list_instance_fleets", lambda _: fleets, raising=False)
    flags = "launch --dir s3://bucket/crawl --subnet subnet-1 --keep-alive 5m --dry-run"
    request = emr_json(capsys, *flags.split())
    return lambda **changes: Emr(None).launch(request | changes)


def test_a_cluster_is_listed_described_and_ended(launch, capsys):
    cluster = launch()
    assert cluster in run_emr(capsys, "status")[1]
    assert "TASK: 0 on demand and 16 spot, of 24" in run_emr(capsys, "status", cluster)[1]
    assert [step["name"] for step in emr_json(capsys, "status", cluster)["steps"]] == ["crawl"]
    assert Emr(None).log_location(cluster) == f"s3://bucket/crawl/emr/logs/{cluster}"
    assert run_emr(capsys, "terminate", cluster)[0] == 0
    assert emr_json(capsys, "status", cluster)["state"] == "TERMINATED"
    assert cluster not in run_emr(capsys, "status")[1]


@pytest.mark.parametrize("architecture", ["x86_64", "aarch64"])
def test_only_types_that_emr_offers_are_asked_for(launch, architecture):
    fleets, offered = Fleets(architecture, 4, 4), Emr(None).instance_types("emr-spark-8.1.0")
    first, *others = fleets.types
    assert fleets.within(offered, "here").types == [first, *others]
    assert fleets.within(offered - {first}, "here").types == others
    with pytest.raises(UsageError, match=f"does not offer {first} here"):
        Fleets(architecture, 4, 4, (first, *others)).within(offered - {first}, "here")
    with pytest.raises(UsageError, match="Check --release"):
        fleets.within(set(), "here")


def test_other_peoples_clusters_are_left_alone(launch, capsys):
    cluster = launch(Name="payroll", Tags=[])
    assert cluster not in run_emr(capsys, "status")[1]
    status, text = run_emr(capsys, "terminate", cluster)
    assert status == 2 and "not started by warcmill" in text
    assert boto3.client("emr").describe_cluster(ClusterId=cluster)["Cluster"]["Status"]["State"] != "TERMINATED"


def test_an_unknown_cluster_is_explained(launch, capsys):
    status, text = run_emr(capsys, "logs", "j-NOSUCH")
    assert status == 1 and "j-NOSUCH in us-east-1" in text


def test_logs_are_the_bootstrap_scripts_until_a_step_has_run(tmp_path):
    store = open_store(str(tmp_path))
    assert list(log_tails(store, 2)) == []
    store.write(early := "node/i-1/bootstrap-actions/1/stderr.gz", gzip.compress(b"no wheel \xff\n"))
    assert dict(log_tails(store, 2)) == {store.url(early): ["no wheel \ufffd"]}
    store.write("steps/s-1/controller.gz", gzip.compress(b"noise"))
    store.write(late := "steps/s-1/stderr.gz", gzip.compress(b"Round 1\nRound 2\nRound 3\n"))
    assert dict(log_tails(store, 2)) == {store.url(late): ["Round 2", "Round 3"]}
