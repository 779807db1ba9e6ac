"""This module parses compute-sanitizer's report, and merges repeated findings."""

import dataclasses
import re
from collections.abc import Iterator

PREFIX = "========="
CODE = re.compile(
    r"\bat (?P<function>(?!0x|__shared__).+?)(?:\+0x[0-9a-f]+)?(?: in (?P<source>\S.*:\d+))?$"
)
DEVICE_FRAME = re.compile(
    r"Device Frame: ?(?P<function>.+?)(?:\+0x[0-9a-f]+)?(?: in (?P<source>\S.*:\d+))?$"
)
HOST_FRAME = re.compile(r"Host Frame: ?(?P<frame>.+)$")
THREAD = re.compile(r"[Tt]hread \((\d+), ?(\d+), ?(\d+)\)")
BLOCK = re.compile(r"block \((\d+), ?(\d+), ?(\d+)\)")
ADDRESS = re.compile(r"(?:Address|[Aa]ccess (?:to|at)|bytes at|__shared__) (0x[0-9a-f]+)")
FAILED_CALL = re.compile(r"Program hit \w+ \(error (?P<code>\d+)\).* to (?P<call>\w+)")
# After one of these CUDA errors, every call fails and nothing can be freed.
STICKY_CODES = {"700", "702", "710", "714", "715", "716", "717", "718", "719"}
SUMMARY = re.compile(r"(?:ERROR|RACECHECK) SUMMARY: ([\d,]+) (?:error|hazard)")
HAZARDS = re.compile(r"displayed \(([\d,]+) errors?, ([\d,]+) warning")
NOT_PRINTED = re.compile(r"SUMMARY: ([\d,]+) \w+ (?:were|was) not printed")
IGNORED_LINE = re.compile(r"COMPUTE-SANITIZER|LEAK SUMMARY|Target application returned an error")
# This message is ignored, because the exit status reports the crash.
CRASH = "Error: process didn't terminate successfully"
# These messages are about the tool or the process, not about the program's code.
TOOL_MESSAGE = re.compile(
    r"(?:Internal Sanitizer Error|Error|Warning|Info): (?!Potential|Race|\(Warp)"
)

Triple = tuple[int, int, int]


@dataclasses.dataclass
class Finding:
    """One fault. The thread, block and address are those of its first occurrence."""

    what: str
    kernel: str | None = None
    source: str | None = None
    thread: Triple | None = None
    block: Triple | None = None
    address: str | None = None
    detail: str = ""
    count: int = 1

    def __str__(self) -> str:
        parts = {
            " in {}": self.kernel,
            " at {}": self.source,
            ", thread {}": self.thread,
            ", block {}": self.block,
            ", address {}": self.address,
            ": {}": self.detail,
            " ({:,} times)": self.count > 1 and self.count,
        }
        return self.what + "".join(form.format(part) for form, part in parts.items() if part)


@dataclasses.dataclass
class Report:
    findings: list[Finding]
    not_listed: int
    problem: str | None


def parse(log: str) -> Report:
    folded: dict[tuple[str | None, ...], Finding] = {}
    tool_messages: list[str] = []
    total: int | None = None
    not_listed = 0
    is_lost = False
    for head, *body in entries(log):
        if match := NOT_PRINTED.search(head):
            not_listed += number(match[1])
        elif match := SUMMARY.match(head):
            total = (total or 0) + number(match[1])
            if counted := HAZARDS.search(head):
                not_listed += max(0, number(counted[1]) + number(counted[2]) - number(match[1]))
        elif TOOL_MESSAGE.match(head):
            tool_messages.append(head)
        elif not IGNORED_LINE.match(head):
            call = FAILED_CALL.match(head)
            is_sticky = call is not None and call["code"] in STICKY_CODES
            is_lost = is_lost or is_sticky
            is_repeat = is_sticky or (call is not None and call["call"].endswith("LastError"))
            if folded and (is_repeat or (is_lost and head.startswith("Leaked"))):
                continue
            finding = read_finding(head, body)
            # The detail tells races apart. For other faults it varies by thread, so it is ignored.
            other = finding.detail if "hazard" in head else None
            first = folded.setdefault(
                (finding.what, finding.kernel, finding.source, other), finding
            )
            first.count += first is not finding
    problem = next((each for each in tool_messages if "Error: " in each and each != CRASH), None)
    if problem is None and total is None:
        problem = "its report ends without a summary"
    if problem is None and total and not folded:
        problem = f"it counted {total:,} errors that nock cannot read"
    return Report(list(folded.values()), not_listed, problem)


def number(text: str) -> int:
    return int(text.replace(",", ""))


def entries(log: str) -> Iterator[list[str]]:
    """Yield each entry of the log, which is a line and the indented lines after it."""
    lines: list[str] = []
    for line in log.splitlines():
        text = line.removeprefix(PREFIX)
        if text == line or not text.strip():
            continue
        if lines and not text.startswith("  "):
            yield lines
            lines = []
        lines.append(text.strip())
    if lines:
        yield lines


def read_finding(head: str, body: list[str]) -> Finding:
    host = [match["frame"] for line in body if (match := HOST_FRAME.match(line))]
    callers = [match for line in body if (match := DEVICE_FRAME.match(line))]
    body = [line for line in body if not re.match(r"Saved host|(Host|Device) Frame", line)]
    everything = "\n".join([head, *body])
    finding = Finding(
        what=re.sub(r"^(Error|Warning): | (at|at host access to) (__shared__ )?0x.*|\.$", "", head),
        thread=triple(THREAD, everything),
        block=triple(BLOCK, everything),
        address=match[1] if (match := ADDRESS.search(everything)) else None,
    )
    places = [match for line in body if (match := CODE.search(line))]
    if not places:
        finding.source = first_user_frame(host)
        finding.detail = re.sub(r" to 0x[0-9a-f]+ on access", "", " ".join(body))
        return finding
    frames = [places[0], *callers]
    finding.kernel = frames[-1]["function"]
    # The line of an intrinsic, such as __syncwarp, is in one of CUDA's headers.
    own = (frame for frame in frames if not frame["function"].startswith("__"))
    finding.source = next(own, frames[0])["source"]
    if "hazard" in head:
        finding.detail = f"against {places[-1]['source'] or places[-1]['function']}"
    else:
        remarks = [line for line in body if line.startswith(("Address", "Access", "and is"))]
        finding.detail = re.sub(r"^(Address|Access \w+) 0x[0-9a-f]+ ?(is )?", "", " ".join(remarks))
    return finding


def triple(pattern: re.Pattern[str], text: str) -> Triple | None:
    match = pattern.search(text)
    return (int(match[1]), int(match[2]), int(match[3])) if match else None


def first_user_frame(frames: list[str]) -> str | None:
    """Return the innermost stack frame that belongs to neither CUDA nor nock."""
    library = re.compile(r"^(cuda[A-Z]|nock::(?!test)|libcudart|\[)|libcuda|libnock")
    return next((frame for frame in frames if not library.search(frame)), None)
