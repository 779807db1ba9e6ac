"""This module has the report of `nock run`. Its fields are those of the JSON."""

import dataclasses
from collections.abc import Iterator

SUSPECTS_SHOWN = 8


@dataclasses.dataclass
class Buffer:
    bytes: int
    device: str
    allocated_at: str | None
    freed_at: str | None

    def __str__(self) -> str:
        freed = f", freed at {self.freed_at}" if self.freed_at else ""
        size = counted(self.bytes, "byte")
        return f"{size} on {self.device}, allocated at {self.allocated_at}{freed}"


@dataclasses.dataclass
class Kernel:
    name: str
    source: str | None = None
    """The line at which it faulted, if that is known."""
    buffers: list[Buffer] = dataclasses.field(default_factory=list)


@dataclasses.dataclass
class Finding:
    """One fault. The detail and the buffer's size are those of its first occurrence."""

    what: str
    detail: str = ""
    place: str | None = None
    """Where the program made the call that this is about."""
    buffer: Buffer | None = None
    kernel: Kernel | None = None
    suspects: list[Kernel] = dataclasses.field(default_factory=list)
    """If the kernel is not known, these are the ones that may have done it."""
    count: int = 1

    def identity(self) -> tuple[object, ...]:
        """Findings for which this is equal fold into one."""
        buffer = self.buffer and (self.buffer.allocated_at, self.buffer.freed_at)
        return self.what, self.place, buffer, self.kernel and (self.kernel.name, self.kernel.source)

    def lines(self) -> Iterator[str]:
        detail = f": {self.detail}" if self.detail else ""
        yield self.what + detail + (f" ({self.count:,} times)" if self.count > 1 else "")
        if self.place:
            yield f"  called at {self.place}"
        if self.buffer:
            yield f"  buffer of {self.buffer}"
        for kernel in [self.kernel] if self.kernel else self.suspects[:SUSPECTS_SHOWN]:
            role = "kernel" if self.kernel else "suspect kernel"
            yield f"  {role} {kernel.name}" + (f" at {kernel.source}" if kernel.source else "")
            yield from (f"    given {buffer}" for buffer in kernel.buffers)
        if others := self.suspects[SUSPECTS_SHOWN:]:
            yield f"  and {counted(len(others), 'other suspect')}"


@dataclasses.dataclass
class Checked:
    processes: int = 0
    allocations: int = 0
    with_canaries_alone: int = 0
    launches: int = 0


@dataclasses.dataclass
class Report:
    problem: str | None = None
    """The reason why the run cannot count as a pass, if there is one."""
    command_status: int | None = None
    checked: Checked = dataclasses.field(default_factory=Checked)
    findings: list[Finding] = dataclasses.field(default_factory=list)
    not_listed: int = 0
    warnings: list[Finding] = dataclasses.field(default_factory=list)

    def lines(self) -> Iterator[str]:
        for prefix, group in [("warning: ", self.warnings), ("", self.findings)]:
            for finding in group:
                first, *rest = finding.lines()
                yield from (f"nock run: {prefix}{first}", *rest)
        if self.not_listed:
            yield f"nock run: {self.not_listed:,} more were not listed; mend these first"
        yield f"nock run: {self.verdict()}; checked {self.coverage()}"

    def verdict(self) -> str:
        parts = [counted(len(self.findings), "finding")] if self.findings else []
        if self.problem:
            parts.append(self.problem)
        if status := self.command_status:
            end = f"failed with status {status}" if status > 0 else f"got signal {-status}"
            parts.append(f"the command {end}")
        return ", and ".join(parts) or "no findings"

    def coverage(self) -> str:
        checked = self.checked
        text = counted(checked.allocations, "allocation")
        if checked.with_canaries_alone:
            text += f" ({checked.with_canaries_alone:,} with canaries alone)"
        text += f" and {counted(checked.launches, 'launch', 'launches')}"
        return text + (f" in {checked.processes} processes" if checked.processes > 1 else "")


def counted(number: int, one: str, several: str = "") -> str:
    return f"{number:,} {one if number == 1 else several or one + 's'}"
