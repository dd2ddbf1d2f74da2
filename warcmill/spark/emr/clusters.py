"""EMR's API: starting a cluster, asking after it, reading its logs and ending it."""

import gzip
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError

from warcmill.errors import UsageError, WarcmillError
from warcmill.spark.emr.request import TAG
from warcmill.storage import Store

_ACTIVE = ["STARTING", "BOOTSTRAPPING", "RUNNING", "WAITING", "TERMINATING"]


class Emr:
    """A client for warcmill's clusters in one region."""

    def __init__(self, region: str | None) -> None:
        with _explained("find the region"):
            self._session = boto3.Session(region_name=region)
            self.region: str = self._session.region_name
        if not self.region:
            raise UsageError("No AWS region is set. Add --region, such as --region us-east-1.")

    def instance_types(self, release: str) -> set[str]:
        found: set[str] = set()
        marker: dict[str, str] = {}
        with _explained(f"list the machines of {release} in {self.region}", " Check --release."):
            client = self._client()
            while True:  # botocore has no paginator for it
                page = client.list_supported_instance_types(ReleaseLabel=release, **marker)
                found.update(kind["Type"] for kind in page.get("SupportedInstanceTypes", ()))
                if not page.get("Marker"):
                    return found
                marker = {"Marker": page["Marker"]}

    def launch(self, request: dict[str, Any]) -> str:
        with _explained("start the cluster", " Before you try again, see with `warcmill emr status` that none runs."):
            # The call has no token against repeats, so a retry after a lost response would start a second cluster.
            return self._client(tries=1).run_job_flow(**request)["JobFlowId"]

    def active(self) -> list[dict[str, Any]]:
        with _explained("list the clusters"):
            found = self._listed("list_clusters", "Clusters", ClusterStates=_ACTIVE)
        return [_summary(cluster) for cluster in found if cluster["Name"].startswith("warcmill ")]

    def status(self, cluster_id: str) -> dict[str, Any]:
        cluster = self._described(cluster_id)
        with _explained(f"describe {cluster_id}"):
            steps = self._listed("list_steps", "Steps", ClusterId=cluster_id)
            fleets = self._listed("list_instance_fleets", "InstanceFleets", ClusterId=cluster_id)
        return _summary(cluster) | {"steps": list(map(_summary, reversed(steps))), "fleets": list(map(_fleet, fleets))}

    def log_location(self, cluster_id: str) -> str:
        # EMR gives the location back under Hadoop's old scheme.
        return f"s3://{self._described(cluster_id)['LogUri'].partition('://')[2].rstrip('/')}/{cluster_id}"

    def terminate(self, cluster_id: str) -> None:
        self._described(cluster_id)
        with _explained(f"terminate {cluster_id}"):
            self._client().terminate_job_flows(JobFlowIds=[cluster_id])

    def _described(self, cluster_id: str) -> dict[str, Any]:
        with _explained(f"describe {cluster_id} in {self.region}", " `warcmill emr status` lists the clusters."):
            cluster = self._client().describe_cluster(ClusterId=cluster_id)["Cluster"]
        if not any(tag["Key"] == TAG for tag in cluster.get("Tags", ())):
            raise UsageError(f"{cluster_id} was not started by warcmill. `warcmill emr status` lists those that were.")
        return cluster

    def _listed(self, operation: str, field: str, **arguments: Any) -> list[dict[str, Any]]:
        return [item for page in self._client().get_paginator(operation).paginate(**arguments) for item in page[field]]

    def _client(self, tries: int = 5) -> Any:
        return self._session.client("emr", config=Config(retries={"mode": "standard", "total_max_attempts": tries}))


def _summary(thing: dict[str, Any]) -> dict[str, Any]:
    """Of a cluster or a step."""
    status = thing["Status"]
    reason = status.get("FailureDetails", {}).get("Message") or status.get("StateChangeReason", {}).get("Message")
    return {"id": thing["Id"], "name": thing["Name"], "state": status["State"], "reason": reason or None}


def _fleet(fleet: dict[str, Any]) -> dict[str, Any]:
    return {
        "role": fleet["InstanceFleetType"],
        "wanted": fleet.get("TargetOnDemandCapacity", 0) + fleet.get("TargetSpotCapacity", 0),
        "on_demand": fleet.get("ProvisionedOnDemandCapacity", 0),
        "spot": fleet.get("ProvisionedSpotCapacity", 0),
    }


@contextmanager
def _explained(action: str, hint: str = "") -> Iterator[None]:
    try:
        yield
    except NoCredentialsError:
        raise WarcmillError("No AWS credentials were found. Set AWS_PROFILE, or run `aws configure`.") from None
    except ClientError as error:
        code, message = (error.response["Error"].get(field, "") for field in ("Code", "Message"))
        if code.startswith("AccessDenied"):
            hint = " emr/operator-policy.json lists the rights that are needed."
        raise WarcmillError(f"EMR refused to {action}: {message.rstrip('.')} ({code}).{hint}") from None
    except BotoCoreError as error:
        raise WarcmillError(f"Could not {action}: {str(error).rstrip('.')}.{hint}") from None


def log_tails(store: Store, lines: int) -> Iterator[tuple[str, list[str]]]:
    """The location and last lines of each step's output or, if none has run, of each node's bootstrap script."""
    keys = _outputs(store, "steps") or [
        key for node in store.folders("node") for key in _outputs(store, f"node/{node}/bootstrap-actions")
    ]
    for key in keys:
        with store.open(key) as stream, gzip.open(stream, "rt", encoding="utf-8", errors="replace") as text:
            yield store.url(key), [line.rstrip("\n") for line in deque(text, lines)]


def _outputs(store: Store, folder: str) -> list[str]:
    return [entry.key for entry in store.list(folder) if entry.key.endswith(("/stderr.gz", "/stdout.gz"))]
