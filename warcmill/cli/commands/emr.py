"""emr: a crawl on Amazon EMR."""

from typing import Annotated, Any

import typer

from warcmill.cli.commands.crawl import Recrawl, RetryFailed
from warcmill.cli.options import Json, Options, stage_command
from warcmill.errors import UsageError

app = typer.Typer(help="Crawl on an Amazon EMR cluster: launch, status, logs, terminate.", no_args_is_help=True)

Region = Annotated[str | None, typer.Option(metavar="NAME", help="Default: AWS_DEFAULT_REGION, or the profile's.")]
ClusterId = Annotated[str, typer.Argument(metavar="CLUSTER", help="As `emr launch` printed it: j-...")]


def _option(metavar: str, meaning: str, *names: str, **limits: Any) -> Any:
    return typer.Option(*names, metavar=metavar, help=meaning, **limits)


@app.command()
@stage_command
def launch(
    options: Options,
    subnets: Annotated[list[str], _option("ID", "Repeat it to let EMR choose among zones.", "--subnet")],
    seeds: Annotated[list[str] | None, typer.Argument(metavar="[SEEDS]...", help="As for `crawl`.")] = None,
    region: Region = None,
    on_demand_cores: Annotated[int, _option("N", "Cores on core nodes.", min=4)] = 8,
    spot_cores: Annotated[int, _option("N", "Cores on task nodes.", min=0)] = 24,
    graviton: Annotated[bool, typer.Option("--graviton", help="Arm machines in place of x86.")] = False,
    types: Annotated[list[str] | None, _option("TYPE", "May be repeated.", "--instance-type")] = None,
    release: Annotated[str, _option("LABEL", "emr-7.1.0 or later, for Spark 3.5 to 4.1.")] = "emr-spark-8.1.0",
    service_role: Annotated[str, _option("NAME", "The role that EMR itself takes.")] = "EMR_DefaultRole_V2",
    instance_profile: Annotated[str, _option("NAME", "That of the nodes.")] = "warcmill-node",
    keep_alive: Annotated[str, _option("TIME", "Idle time before the cluster ends, such as 30m.")] = "0",
    packages: Annotated[list[str] | None, _option("WHEEL", "A plugin's wheel or name.", "--package")] = None,
    recrawl: Recrawl = False,
    retry_failed: RetryFailed = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the request, and touch nothing.")] = False,
) -> None:
    """Stage the code, seeds and settings in DIR, and start a cluster that crawls and then ends."""
    from warcmill.cli.output import err, out, show_json, show_warning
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
    flags = ["--recrawl"] * recrawl + ["--retry-failed"] * retry_failed
    staging = Staging(open_store(options.folder, settings.s3.endpoint), seeds or [], choices, flags)
    emr = Emr(region)
    if not dry_run:
        # A mistake is cheaper to find here than on a running cluster.
        crawl = options.open(create=bool(seeds))
        crawl.check_settings()
        settings = crawl.settings
        fleets = fleets.within(emr.instance_types(release), f"for {release} in {emr.region}")
    if settings.render.is_on:
        raise UsageError("EMR's nodes have no browser. Turn the render settings off for this crawl.")
    cluster = Cluster(emr.region, subnets, fleets, release, service_role, instance_profile, idle)
    request = build_request(cluster, staging, properties)
    if dry_run:
        show_json(request)
        return
    err.print(f"Staging code, wheels, seeds and settings in {staging.url()}")
    staging.upload(settings, fleets.architecture, packages or [])
    cluster_id = emr.launch(request)
    if options.as_json:
        show_json({"id": cluster_id, "region": emr.region, "staged": staging.url()})
    else:
        out.print(f"{cluster_id} is starting. Follow it with `warcmill emr status {cluster_id} --region {emr.region}`.")


@app.command()
def status(
    cluster: Annotated[str | None, typer.Argument(help="Default: list those that run.")] = None,
    region: Region = None,
    as_json: Json = False,
) -> None:
    """Show a cluster's state, machines and steps."""
    from warcmill.cli.output import out, show_json
    from warcmill.spark.emr.clusters import Emr

    emr = Emr(region)
    found = [emr.status(cluster)] if cluster else emr.active()
    if as_json:
        show_json(found[0] if cluster else found)
        return
    if not found:
        out.print(f"No cluster of warcmill's runs in {emr.region}.")
    for one in found:
        out.print(_in_words(one))
        for fleet in one.get("fleets", ()):
            out.print("  {role}: {on_demand} on demand and {spot} spot, of {wanted}".format(**fleet))
        for step in one.get("steps", ()):
            out.print(f"  {_in_words(step)}")


@app.command()
def logs(
    cluster: ClusterId,
    lines: Annotated[int, _option("N", "How many of each log's last lines.", min=1)] = 100,
    region: Region = None,
    as_json: Json = False,
) -> None:
    """Show the end of the crawl's output or, if it has not begun, of the bootstrap script's."""
    from warcmill.cli.output import out, show_json
    from warcmill.spark.emr.clusters import Emr, log_tails
    from warcmill.storage import open_store
    from warcmill.textfiles import printable

    location = Emr(region).log_location(cluster)
    tails = dict(log_tails(open_store(location), lines))
    if as_json:
        show_json(tails)
        return
    if not tails:
        out.print(f"There are no logs in {location} yet. EMR copies them there every few minutes.")
    for address, tail in tails.items():
        out.print("\n".join([f"==> {address}", *(printable(line.expandtabs()) for line in tail)]))


@app.command()
def terminate(cluster: ClusterId, region: Region = None, as_json: Json = False) -> None:
    """End a cluster now. Launching again resumes the crawl."""
    from warcmill.cli.output import out, show_json
    from warcmill.spark.emr.clusters import Emr

    Emr(region).terminate(cluster)
    if as_json:
        show_json({"id": cluster, "state": "TERMINATING"})
    else:
        out.print(f"{cluster} is ending. Launch with the same --dir to resume the crawl.")


def _in_words(summary: dict[str, Any]) -> str:
    from warcmill.textfiles import printable

    return printable("  ".join(filter(None, (summary[field] for field in ("id", "name", "state", "reason")))))


def register(root: typer.Typer) -> None:
    root.add_typer(app, name="emr")
