#!/usr/bin/env bash
# The crawl loop with one spark-submit for each stage. Works with bash 3.2, hence the ${list[@]+...} spelling.
set -euo pipefail

usage() {
    cat <<'END'
Usage: crawl.sh [OPTIONS] DIR [SEEDS...] [-- WARCMILL OPTIONS]

Crawls until nothing is due, then runs dedup and index. Run it again to resume; the seeds may then be left out.

  --master URL         local[4], spark://host:7077, yarn, ... or none, for no Spark. Default: spark-submit's
  --deploy-mode MODE   client or cluster
  --conf KEY=VALUE     a Spark property; may be repeated
  --submit WORD        any other word for spark-submit, as in --submit --num-executors=8; may be repeated
  --rounds N           end after N rounds
  --max-pages N        end after N pages
  --max-time TIME      start no request after this time, such as 3600, 90m or 1h30m
  --segments N         generate N segments in each pass
  --recrawl            first make every known URL due
  --retry-failed       retry failed URLs and hosts now
  --set KEY=VALUE      a setting of warcmill's; may be repeated
  --config FILE        a TOML file of settings
  --verbose            log each step of each stage to standard error
  --stop-file PATH     end after the running stage once this file exists. Default: .STOP

Exit status: 0 nothing is due or a limit was reached, 1 a stage failed, 2 wrong usage or configuration,
3 the stop file exists, 130 or 143 interrupted.
END
}

say() { echo "crawl.sh: $*" >&2; }

finish() {
    say "$2"
    exit "$1"
}

wrong_usage() { finish 2 "$1 See crawl.sh --help."; }

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
dir='' rounds='' max_pages='' max_time='' segments='' recrawl='' retry_failed='' stop_file=.STOP
child='' children='' beside=''
seeds=() submit_options=() stage_options=() status_options=()

count() {
    [[ $2 =~ ^[1-9][0-9]{0,14}$ ]] || wrong_usage "$1 takes a whole number above 0, not '$2'."
    echo "$2"
}

in_seconds() {
    "$python" -P -c '
import math, sys
from warcmill.config.units import parse_seconds
print(math.ceil(parse_seconds(sys.argv[1])) or sys.exit(1))' "$1" 2>/dev/null ||
        wrong_usage "--max-time takes a time such as 3600, 90m or 1h30m, not '$1'."
}

take_option() {
    case $1 in
        --master | --deploy-mode | --conf) submit_options+=("$1" "$2") ;;
        --submit) submit_options+=("$2") ;;
        --rounds) rounds=$(count "$1" "$2") ;;
        --max-pages) max_pages=$(count "$1" "$2") ;;
        --max-time) max_time=${2:-0} ;;
        --segments) segments=$(count "$1" "$2") ;;
        --stop-file) stop_file=$2 ;;
        --set | --config) stage_options+=("$1" "$2") status_options+=("$1" "$2") ;;
    esac
}

# The limits bind the whole loop and not each stage, so they are ours on either side of the "--".
read_arguments() {
    local past_dashes=''
    while (($#)); do
        case ${1%%=*} in
            --master | --deploy-mode | --conf | --submit | --rounds | --max-pages | --max-time | --segments | \
                --stop-file | --set | --config)
                if [[ $1 == *=* ]]; then
                    take_option "${1%%=*}" "${1#*=}"
                else
                    (($# > 1)) || wrong_usage "$1 needs a value."
                    take_option "$1" "$2"
                    shift
                fi
                ;;
            -h | --help) usage && exit 0 ;;
            --verbose) stage_options+=(--verbose) ;;
            --recrawl) recrawl=yes ;;
            --retry-failed) retry_failed=yes ;;
            --) past_dashes=yes ;;
            *)
                if [[ $past_dashes ]]; then
                    stage_options+=("$1")
                elif [[ $1 == -[sD] || ($dir && $1 =~ ^-?[0-9]+$ && ! -e $1) ]]; then
                    wrong_usage "Nutch's '-s SEEDS -D KEY=VALUE DIR N' is '--set KEY=VALUE --rounds N DIR SEEDS' here."
                elif [[ $1 == -?* ]]; then
                    wrong_usage "$1 is not one of this script's options. Those of warcmill go after a --."
                elif [[ $dir ]]; then
                    seeds+=("$1")
                else
                    dir=$1
                fi
                ;;
        esac
        shift
    done
    [[ $dir ]] || wrong_usage "Name the crawl's folder or s3://bucket/prefix."
}

find_python() {
    local candidate installed
    installed=$(command -v warcmill || true)
    for candidate in "${PYSPARK_DRIVER_PYTHON:-}" "${PYSPARK_PYTHON:-}" "${installed:+${installed%/*}/python}" \
        "$root/.venv/bin/python" python3; do
        if [[ $candidate ]] && "$candidate" -P -c 'import warcmill, typer' 2>/dev/null; then
            command -v "$candidate"
            return
        fi
    done
    finish 2 "No Python that has warcmill was found. Run 'make setup', or name one in PYSPARK_DRIVER_PYTHON."
}

find_spark_submit() {
    command -v "${SPARK_HOME:+$SPARK_HOME/bin/}spark-submit" || command -v "${python%/*}/spark-submit" ||
        finish 2 "spark-submit was not found. Put it on the PATH, or set SPARK_HOME."
}

status() {
    "$python" -P -m warcmill status --dir "$dir" ${status_options[@]+"${status_options[@]}"} "$@"
}

# In the background, because bash runs a trap only once its foreground command has ended. Sets child.
start() {
    "$@" <&0 &
    child=$!
    children="$children $child "
}

await() {
    local code=0
    wait "$1" || code=$?
    children=${children/ $1 /}
    return "$code"
}

# A stage's Python stops in good order, whereas spark-submit's JVM would cancel its job. In cluster mode
# the child itself is a Python, which passes the signal on to the driver.
stop_and_finish() {
    local one driver
    trap - INT TERM
    for one in $children; do
        driver=$(pgrep -P "$one" -f '^[^ ]*[Pp]ython[0-9.]* .*/jobs/[a-z]+\.py' 2>/dev/null) || driver=$one
        kill "$driver" 2>/dev/null || true
    done
    for one in $children; do wait "$one" || true; done
    finish "$@"
}

# A stage that runs beside another may have to wait for that one's executors.
start_stage() {
    local name=$1
    shift
    say "$name"
    start "$python" -P -m warcmill.cli.submit "$spark_submit" --name "warcmill $name" \
        ${beside:+--conf spark.warcmill.executorWait=1d} ${submit_options[@]+"${submit_options[@]}"} -- \
        "$root/jobs/$name.py" --dir "$dir" ${stage_options[@]+"${stage_options[@]}"} "$@"
}

await_stage() {
    local code=0
    await "$2" || code=$?
    ((code != 2)) || stop_and_finish 2 "$1 was refused. Fix that, and start again."
    ((code == 0)) || stop_and_finish 1 "$1 failed with status $code. The same command resumes."
}

stage() {
    start_stage "$@"
    await_stage "$1" "$child"
}

start_fetch() {
    start_stage fetch "$@" ${max_time:+"--max-time=$((max_time > SECONDS ? max_time - SECONDS : 1))"}
}

# How many pages a running round will bring is not known here, so --max-pages rules it out.
may_generate_ahead() {
    [[ -z $max_pages$recrawl$retry_failed && ! -e $stop_file && $(status --get ahead) == yes ]] || return 1
    [[ -z $max_time ]] || ((SECONDS < max_time)) || return 1
    [[ -z $rounds ]] || (($(status --get rounds) - rounds_before + 1 < rounds))
}

# While enough is due on other hosts, each round is fetched beside the updatedb before it and the generate after it.
fetch_rounds() {
    local running next name earlier fetcher
    if ! may_generate_ahead; then
        start_fetch --all
        await_stage fetch "$child"
        return
    fi
    beside=yes
    read -ra running <<<"$(status --get pending)"
    start_fetch "${running[@]}"
    fetcher=$child
    while true; do
        stage generate --ahead ${segments:+"--segments=$segments"}
        next=()
        for name in $(status --get pending); do [[ " ${running[*]} " == *" $name "* ]] || next+=("$name"); done
        [[ ${#next[@]} != 0 && ! -e $stop_file ]] || break
        earlier=$fetcher
        start_fetch "${next[@]}"
        fetcher=$child
        await_stage fetch "$earlier"
        [[ ! -e $stop_file ]] || break
        [[ $(status --next) != parse ]] || stage parse "${running[@]}"
        [[ $(status --next) == updatedb ]] || break
        stage updatedb "${running[@]}"
        running=("${next[@]}")
        may_generate_ahead || break
    done
    await_stage fetch "$fetcher"
    beside=''
}

end_if_stopped() {
    [[ ! -e $stop_file ]] || finish 3 "Stopped, because $stop_file exists. Remove it, and the same command resumes."
}

end_run() {
    local names name
    names=$(status --at-end)
    for name in $names; do
        end_if_stopped
        stage "$name"
    done
    finish 0 "$1"
}

# Only between rounds, so that what has been fetched is applied. Takes the seconds of a wait, if one is
# ahead. Sets pages_left.
end_at_limit() {
    local now
    if [[ $rounds ]]; then
        now=$(status --get rounds)
        ((now - rounds_before < rounds)) || end_run "The limit of rounds is reached."
    fi
    if [[ $max_pages ]]; then
        now=$(status --get pages)
        pages_left=$((max_pages - now + pages_before))
        ((pages_left > 0)) || end_run "The limit of pages is reached."
    fi
    [[ -z $max_time ]] || ((SECONDS + ${1:-0} < max_time)) || end_run "The time limit is reached."
}

# A stage that succeeds and changes nothing would otherwise be submitted for ever.
end_if_stuck() {
    local state
    state="$1 $(status --get version)"
    if [[ $state == "$last_state" ]]; then repeats=$((repeats + 1)); else repeats=0; fi
    last_state=$state
    ((repeats < 5)) || finish 1 "$1 ran 5 times and changed nothing. Look in the driver's log."
}

take_step() {
    case $1 in
        done) end_run "Nothing is due." ;;
        wait\ *)
            end_at_limit "${1#wait }"
            say "waiting ${1#wait } s for URLs that fall due"
            start sleep "${1#wait }"
            await "$child"
            last_state=''
            ;;
        generate)
            end_at_limit
            stage generate ${segments:+"--segments=$segments"} ${pages_left:+"--max-pages=$pages_left"} \
                ${recrawl:+--recrawl} ${retry_failed:+--retry-failed}
            recrawl='' retry_failed='' generated=yes
            ;;
        fetch) fetch_rounds ;;
        dedup) stage dedup ;;
        *) stage "$1" --all ;;
    esac
}

read_arguments "$@"
python=$(find_python)
[[ -z $max_time ]] || max_time=$(in_seconds "$max_time")
spark_submit=$(find_spark_submit)
export PYSPARK_DRIVER_PYTHON=$python
trap 'stop_and_finish 130 "Interrupted. The same command resumes."' INT
trap 'stop_and_finish 143 "Interrupted. The same command resumes."' TERM

end_if_stopped
((${#seeds[@]} == 0)) || stage inject "${seeds[@]}"
[[ -z $rounds ]] || rounds_before=$(status --get rounds)
[[ -z $max_pages ]] || pages_before=$(status --get pages)
pages_left='' last_state='' repeats=0 generated=''
while true; do
    end_if_stopped
    step=$(status --next)
    # What an earlier generate found may not hold under this run's settings.
    [[ $generated || ($step != "done" && $step != wait\ *) ]] || step=generate
    end_if_stuck "$step"
    take_step "$step"
done
