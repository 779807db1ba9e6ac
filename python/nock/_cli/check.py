"""`nock check` tests another library's Arrow producer or consumer, and reports what it breaks."""

import argparse
import collections
import contextlib
import dataclasses
import functools
import json
import math
import sys
from collections.abc import Generator, Sequence

from nock._check import producer
from nock._check.case import Case, Outcome, RunningCase, run_cases
from nock._check.target import Target
from nock._cli.terminal import positive_int, printable

CLEAN, FINDINGS, BAD_USAGE, NOT_CHECKED = 0, 1, 2, 3
# These cases look for a race, which other processes on the device could hide.
RACES = frozenset({"event", "late"})

EPILOG = """\
examples:
  nock check my_engine:make_batch
  nock check --stream ./libengine.so:open_stream
  nock check --consumer --only sliced pyarrow:record_batch

C signatures, which return 0 on success:
  int f(struct ArrowSchema*, struct ArrowDeviceArray*);
  int f(struct ArrowDeviceArrayStream*);                   with --stream

exit status:
  0 conforms, 1 findings, 2 bad usage, 3 a case could not run, or no data was read
"""


class UsageError(Exception):
    pass


def as_target(text: str) -> Target:
    location, _, name = text.rpartition(":")
    if not location or not name:
        raise argparse.ArgumentTypeError("it must be module:function or library.so:symbol")
    return Target(location, name)


def seconds(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError("it must be a positive number")
    return float(text)


def configure_parser(parser: argparse.ArgumentParser) -> None:
    parser.description = (
        "Test a producer or a consumer against Arrow's C interfaces, each case in its own process."
    )
    parser.epilog = EPILOG
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    add = parser.add_argument
    add("target", type=as_target, metavar="TARGET", help="module:function or library.so:symbol")
    add("--consumer", action="store_true", help="the target takes data instead of making it")
    add("--stream", action="store_true", help="the target makes or takes a stream")
    add("--device", choices=("cpu", "sim", "cuda"), help="where a consumer's inputs lie (cpu)")
    add("--only", action="append", metavar="NAME", help="a case, or half its name; may be repeated")
    add("--strict", action="store_true", help="fail also on what only known peers need")
    add("--timeout", type=seconds, default=30.0, metavar="SECONDS", help="for each case (30)")
    add("--json", action="store_true", help="print the outcomes as JSON, and the text to stderr")
    parser.add_argument(
        "--jobs", type=positive_int, default=1, metavar="N", help="run this many cases at once"
    )
    parser.set_defaults(run=check)


def plan(options: argparse.Namespace) -> tuple[Outcome, dict[str, Case]]:
    """Try the target once, and return that outcome and the cases that apply to the target."""
    target = options.target
    if options.consumer:
        from nock._check import consumer  # This imports PyArrow, which a producer may not want.

        spec = consumer.InputSpec(options.device or "cpu", options.stream)
        find = functools.partial(consumer.find_consumer, target, spec)
        return RunningCase("start", find, options.timeout).finish(), consumer.cases(target, spec)
    if options.device:
        raise UsageError("--device needs --consumer; a producer chooses its own device")
    find = functools.partial(producer.find_methods, target, options.stream)
    start = RunningCase("start", find, options.timeout).finish()
    return start, producer.cases(target, (start.detail or "").split())


def select(cases: dict[str, Case], wanted: Sequence[str] | None) -> dict[str, Case]:
    names = {name: {name, *name.split("/")} for name in cases}
    if unknown := set(wanted or ()).difference(*names.values()):
        halves = dict.fromkeys(name.split("/")[half] for half in (0, 1) for name in cases)
        raise UsageError(f"no case is called {min(unknown)!r}; there are {', '.join(halves)}")
    return {name: case for name, case in cases.items() if not wanted or names[name] & set(wanted)}


def run_all(cases: dict[str, Case], timeout: float, jobs: int) -> Generator[Outcome, None, None]:
    """Run the cases `jobs` at a time, and then those that must run alone."""
    shared = {
        name: case for name, case in cases.items() if jobs > 1 and RACES.isdisjoint(name.split("/"))
    }
    yield from run_cases(shared, timeout, jobs)
    yield from run_cases({name: cases[name] for name in cases if name not in shared}, timeout, 1)


def exit_status_of(outcomes: Sequence[Outcome], strict: bool) -> int:
    findings = [finding for outcome in outcomes for finding in outcome.findings]
    if any(strict or finding.level == "specification" for finding in findings):
        return FINDINGS
    statuses = {outcome.status for outcome in outcomes}
    contents = {each.status for each in outcomes if each.name.startswith("contents/")}
    if contents == {"skipped"}:
        return NOT_CHECKED
    return NOT_CHECKED if "error" in statuses or statuses <= {"skipped", "refused"} else CLEAN


def lines_of(outcome: Outcome) -> list[str]:
    lines = [f"{finding.level}: {finding.message}" for finding in outcome.findings]
    if outcome.status != "failed":
        lines.append(outcome.status + (f": {outcome.detail}" if outcome.detail else ""))
    return [printable(f"{outcome.name}: {line}") for line in lines]


def totals(outcomes: Sequence[Outcome]) -> str:
    statuses = collections.Counter(outcome.status for outcome in outcomes)
    levels = collections.Counter(each.level for outcome in outcomes for each in outcome.findings)
    return (
        f"cases: {', '.join(f'{count} {status}' for status, count in statuses.items())}; "
        f"findings: {levels['specification']} specification, {levels['peers']} peers"
    )


def run(options: argparse.Namespace) -> int:
    target = f"{options.target.location}:{options.target.name}"
    out = sys.stderr if options.json else sys.stdout

    start, cases = plan(options)
    if start.status == "error":
        raise UsageError(f"cannot check {target}: {start.detail}")
    outcomes = []
    if start.findings:
        outcomes.append(start)
        print(*lines_of(start), sep="\n", file=out)
    else:
        chosen = select(cases, options.only)
        results = run_all(chosen, options.timeout, options.jobs)
        with contextlib.closing(results):
            for outcome in results:
                outcomes.append(outcome)
                print(*lines_of(outcome), sep="\n", file=out, flush=True)
        outcomes.sort(key=lambda outcome: list(chosen).index(outcome.name))
    print(totals(outcomes), file=out, flush=True)
    status = exit_status_of(outcomes, options.strict)
    summary = {
        "version": 1,
        "target": target,
        "role": "consumer" if options.consumer else "producer",
        "exit_status": status,
        "cases": [dataclasses.asdict(outcome) for outcome in outcomes],
    }
    if options.json:
        print(json.dumps(summary, indent=1), flush=True)
    return status


def check(options: argparse.Namespace) -> int:
    try:
        return run(options)
    except BrokenPipeError:
        raise
    except (UsageError, OSError) as error:
        print(printable(f"nock check: {error}"), file=sys.stderr)
        return BAD_USAGE if isinstance(error, UsageError) else NOT_CHECKED
