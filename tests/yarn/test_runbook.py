"""The set-up commands of emr/README.md, run by the real aws command on an account that has never used EMR."""

import re

import boto3
import pytest
from moto.iam.models import iam_backends

from tests.support.commands import ROOT, run
from tests.support.emr import emr_json
from tests.support.moto_server import moto_server

pytestmark = pytest.mark.yarn


def test_the_runbook_makes_every_role_that_a_launch_names(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("MOTO_IAM_LOAD_MANAGED_POLICIES", "true")
    iam_backends.reset()  # an earlier test's account was made without them
    commands = re.search(r"```sh\n(.*?)```", (ROOT / "emr/README.md").read_text(), re.DOTALL)[1]
    for file in ROOT.glob("emr/*.json"):
        (tmp_path / file.name).write_text(file.read_text().replace("ACCOUNT", "123456789012"))
    with moto_server() as endpoint:
        monkeypatch.setenv("AWS_ENDPOINT_URL", endpoint)
        subnet = boto3.client("ec2").describe_subnets()["Subnets"][0]
        commands = commands.replace("VPC", subnet["VpcId"]).replace("SUBNET", subnet["SubnetId"])
        run("bash", "-ec", commands, cwd=tmp_path)

        request = emr_json(capsys, "launch", "--dir", "s3://bucket/c", "--subnet", subnet["SubnetId"], "--dry-run")
        iam = boto3.client("iam")
        (policy,) = iam.list_attached_role_policies(RoleName=request["ServiceRole"])["AttachedPolicies"]
        assert policy["PolicyName"] == "AmazonEMRServicePolicy_v2"
        (role,) = iam.get_instance_profile(InstanceProfileName=request["JobFlowRole"])["InstanceProfile"]["Roles"]
        assert iam.list_role_policies(RoleName=role["RoleName"])["PolicyNames"] == ["crawl"]
