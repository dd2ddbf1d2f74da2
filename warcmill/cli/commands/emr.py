"""emr: a crawl on Amazon EMR."""

from typing import Annotated, Any

import typer

from warcmill.cli.options import (
    Json,
    Options,
    Recrawl,
    RetryFailed,
    Seeds,
    Verbose,
    argument,
    flag,
    option,
    repeated,
    stage_command,
)
from warcmill.cli.output import err, out, show_json, show_warning
from warcmill.errors import UsageError
from warcmill.textfiles import printable

emr = typer.Typer(help="Crawl on an Amazon EMR cluster: launch, status, logs, terminate.", no_args_is_help=True)

Region = Annotated[str | None, option("NAME", "The AWS region. Default: AWS_DEFAULT_REGION, or the profile's.")]
ClusterId = Annotated[str, argument("CLUSTER", "The cluster's ID, as `emr launch` printed it: j-...")]


@emr.command()
@stage_command
def launch(
    options: Options,
    subnets: Annotated[list[str], option("ID", "A subnet. Repeat it to let EMR choose a zone.", "--subnet")],
    seeds: Seeds = None,
    region: Region = None,
    on_demand_cores: Annotated[int, option("N", "On-demand cores, on core nodes.", min=4)] = 8,
    spot_cores: Annotated[int, option("N", "Spot cores, on task nodes.", min=0)] = 24,
    graviton: Annotated[bool, flag("--graviton", "Use Arm machines instead of x86.")] = False,
    types: Annotated[list[str] | None, repeated("TYPE", "An EC2 instance type.", "--instance-type")] = None,
    release: Annotated[str, option("LABEL", "The EMR release: emr-7.1.0 or later.")] = "emr-spark-8.1.0",
    service_role: Annotated[str, option("NAME", "EMR's own IAM role.")] = "EMR_DefaultRole_V2",
    instance_profile: Annotated[str, option("NAME", "The nodes' instance profile.")] = "warcmill-node",
    keep_alive: Annotated[str, option("TIME", "Idle time before the cluster ends, such as 30m.")] = "0",
    packages: Annotated[list[str] | None, repeated("WHEEL", "A plug-in's wheel or name.", "--package")] = None,
    recrawl: Recrawl = False,
    retry_failed: RetryFailed = False,
    dry_run: Annotated[bool, flag("--dry-run", "Print the request, and change nothing.")] = False,
) -> None:
    """Start a cluster that crawls and then shuts down. The code, seeds and settings are uploaded to DIR first."""
    from warcmill.config import sources
    from warcmill.spark.containers import Container
    from warcmill.spark.emr.clusters import Emr
    from warcmill.spark.emr.fleets import Fleets
    from warcmill.spark.emr.request import Cluster, build_request, check_release, idle_seconds, spark_properties
    from warcmill.spark.emr.staging import Staging
    from warcmill.storage import open_store

    check_release(release, show_warning)
    choices, idle = options.choices(), idle_seconds(keep_alive)
    settings = sources.build(choices)
    properties = spark_properties(settings.spark)
    executor = Container.of(properties.get)
    executor.budget(settings.spark.task_memory, show_warning)
    fleets = Fleets("aarch64" if graviton else "x86_64", on_demand_cores, spot_cores, tuple(types or ()))
    fleets = fleets.holding(executor.cores, executor.heap + executor.overhead)
    flags = ["--recrawl"] * recrawl + ["--retry-failed"] * retry_failed + ["--verbose"] * options.verbose
    staging = Staging(open_store(options.folder, settings.s3.endpoint), seeds or [], choices, flags)
    client = Emr(region)
    if not dry_run:
        # A mistake is cheaper to find here than on a running cluster.
        crawl = options.open(create=bool(seeds))
        crawl.check_settings()
        settings = crawl.settings
        fleets = fleets.within(client.instance_types(release), f"for {release} in {client.region}")
    if settings.renders:
        raise UsageError("EMR's nodes have no browser. Turn the render settings off for this crawl.")
    cluster = Cluster(client.region, subnets, fleets, release, service_role, instance_profile, idle)
    request = build_request(cluster, staging, properties)
    if dry_run:
        show_json(request)
        return
    err.print(f"Staging code, wheels, seeds and settings in {staging.url()}")
    staging.upload(settings, fleets.architecture, packages or [])
    cluster_id = client.launch(request)
    hint = f"Follow it with `warcmill emr status {cluster_id} --region {client.region}`."
    report = {"id": cluster_id, "region": client.region, "staged": staging.url()}
    options.tell(report, f"{cluster_id} is starting. {hint}")


@emr.command()
def status(
    cluster: Annotated[str | None, argument("[CLUSTER]", "A cluster's ID. Default: list the running clusters.")] = None,
    region: Region = None,
    as_json: Json = False,
    verbose: Verbose = False,
) -> None:
    """Show a cluster's state, machines and steps."""
    from warcmill.spark.emr.clusters import Emr

    client = Emr(region)
    found = [client.status(cluster)] if cluster else client.active()
    if as_json:
        show_json(found[0] if cluster else found)
        return
    if not found:
        out.print(f"No cluster of warcmill's runs in {client.region}.")
    for one in found:
        out.print(_in_words(one))
        for fleet in one.get("fleets", ()):
            out.print("  {role}: {on_demand} on demand and {spot} spot, of {wanted}".format(**fleet))
        for step in one.get("steps", ()):
            out.print(f"  {_in_words(step)}")


@emr.command()
def logs(
    cluster: ClusterId,
    lines: Annotated[int, option("N", "How many of each log's last lines.", min=1)] = 100,
    region: Region = None,
    as_json: Json = False,
    verbose: Verbose = False,
) -> None:
    """Show the end of the crawl's output. If the crawl has not begun, show the bootstrap script's."""
    from warcmill.spark.emr.clusters import Emr, log_tails
    from warcmill.storage import open_store

    location = Emr(region).log_location(cluster)
    tails = dict(log_tails(open_store(location), lines))
    if as_json:
        show_json(tails)
        return
    if not tails:
        out.print(f"There are no logs in {location} yet. EMR copies them there every few minutes.")
    for url, tail in tails.items():
        out.print("\n".join([f"==> {url}", *(printable(line.expandtabs()) for line in tail)]))


@emr.command()
def terminate(cluster: ClusterId, region: Region = None, as_json: Json = False, verbose: Verbose = False) -> None:
    """End a cluster now. Launching again resumes the crawl."""
    from warcmill.spark.emr.clusters import Emr

    Emr(region).terminate(cluster)
    if as_json:
        show_json({"id": cluster, "state": "TERMINATING"})
    else:
        out.print(f"{cluster} is ending. Launch with the same --dir to resume the crawl.")


def _in_words(summary: dict[str, Any]) -> str:
    return printable("  ".join(filter(None, (summary[field] for field in ("id", "name", "state", "reason")))))
