"""This module reads the files that interposer/report.hpp describes, and merges them in a report."""

import array
import dataclasses
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from nock._cli.run import core_dumps
from nock._cli.run.report import Buffer, Checked, Finding, Kernel, Report
from nock._cli.run.stacks import Stacks

GUARDED, CANARIES_ALONE, LAUNCHES, UNFINISHED, NOT_LISTED = range(5)


class Process:
    def __init__(self, path: Path, stacks: Stacks) -> None:
        self.id = path.name.split(".")[1]
        # A process that is killed may leave its last line unfinished.
        *lines, _ = path.read_text(errors="replace").split("\n")
        self.records: list[dict[str, Any]] = [json.loads(line) for line in lines]
        self.counts = array.array("q", path.with_suffix("").read_bytes())
        self.dump = core_dumps.path_of(path.parent, self.id)
        self.stacks = stacks
        for record in self.records:
            buffers = [each for suspect in record["suspects"] for each in suspect["buffers"]]
            for buffer in filter(None, [record["buffer"], *buffers]):
                stacks.expect(buffer["allocated_at"], buffer["freed_at"])
            stacks.expect(record["place"])

    def buffer(self, record: dict[str, Any]) -> Buffer:
        sites = (self.stacks.place(record[name]) for name in ("allocated_at", "freed_at"))
        return Buffer(record["bytes"], record["device"], *sites)

    def of_kind(self, *kinds: str) -> Iterator[Finding]:
        for record in (each for each in self.records if each["kind"] in kinds):
            kernels = [
                Kernel(each["kernel"], buffers=list(map(self.buffer, each["buffers"])))
                for each in record["suspects"]
            ]
            is_certain = record["kind"] == "failed_launch"
            yield Finding(
                record["what"],
                record["detail"],
                self.stacks.place(record["place"]),
                record["buffer"] and self.buffer(record["buffer"]),
                kernels[0] if is_certain else None,
                [] if is_certain else kernels,
                self.counts[record["index"]],
            )

    def findings(self) -> Iterator[Finding]:
        yield from self.of_kind("fault", "failed_launch")
        if self.dump.exists():
            suspects = [k for each in self.of_kind("abort", "device_fault") for k in each.suspects]
            yield core_dumps.read(self.dump, suspects)
        else:
            yield from self.of_kind("device_fault")

    def warnings(self) -> Iterator[Finding]:
        yield from self.of_kind("warning")
        if self.counts[UNFINISHED] and not self.dump.exists():
            yield Finding("a process was killed or still runs, so its last canaries went unchecked")


def folded(findings: Iterable[Finding]) -> list[Finding]:
    distinct: dict[object, Finding] = {}
    for finding in findings:
        first = distinct.setdefault(finding.identity(), dataclasses.replace(finding, count=0))
        first.count += finding.count
    return list(distinct.values())


def read(folder: Path) -> Report:
    stacks = Stacks()
    processes = [Process(path, stacks) for path in sorted(folder.glob("process.*.findings"))]

    def total(which: int) -> int:
        return sum(process.counts[which] for process in processes)

    return Report(
        checked=Checked(
            processes=len(processes),
            allocations=total(GUARDED) + total(CANARIES_ALONE),
            with_canaries_alone=total(CANARIES_ALONE),
            launches=total(LAUNCHES),
        ),
        findings=folded(each for process in processes for each in process.findings()),
        not_listed=total(NOT_LISTED),
        warnings=folded(each for process in processes for each in process.warnings()),
    )
