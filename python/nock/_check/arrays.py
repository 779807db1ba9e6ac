"""These rules check the structure, device, contents and event of a producer's array."""

import itertools

import nock
from nock._check import abi
from nock._check.case import Journal, Skip, Violation
from nock._check.devices import Unreadable, device_of, host_can_read, wait_until_ready
from nock._check.tree import LISTS, STRINGS, VIEWS, Node, first_change

NULLABLE, KNOWN_FLAGS = 2, 7


def structure_error(root: Node) -> str | None:
    # On an unknown device, nock validates the structs but does not follow buffer pointers.
    borrowed = abi.BorrowedArray(root.schema, root.array)
    borrowed.array.device_type, borrowed.array.device_id, borrowed.array.sync_event = (
        abi.EXT_DEV,
        0,
        None,
    )
    try:
        nock.column(borrowed)
    except (nock.InvalidArray, nock.Unsupported) as error:
        return str(error)
    return None


def pointer_error(root: Node) -> str | None:
    borrowed = abi.BorrowedArray(root.schema, root.array)
    try:
        nock.column(borrowed)
        device = wait_until_ready(root.array)
        for name, address, size in root.buffers(device):
            if borrowed.array.device_type == abi.CPU and not (
                host_can_read(address) and host_can_read(address + size - 1)
            ):
                return f"{name} is declared to be on the CPU, which cannot read it"
    except (nock.InvalidArray, Unreadable) as error:
        return str(error)
    except nock.DeviceUnavailable as error:
        raise Skip(str(error)) from None
    return None


def require_structure(root: Node) -> None:
    if problem := structure_error(root):
        raise Skip(f"the structure is broken: {problem}")


def require_readable(root: Node) -> None:
    require_structure(root)
    if problem := pointer_error(root):
        raise Skip(f"the buffers cannot be read: {problem}")


def structure(root: Node, journal: Journal) -> None:
    if problem := structure_error(root):
        raise Violation(problem)
    for node in root.walk():
        check_field(node, journal)
        check_counts(node, journal)
        check_alignment(node, journal)
    if root.format == "+s" and (root.array.offset or root.array.null_count > 0):
        journal.peers_need(
            "the root has an offset or nulls; in a record batch Arrow C++ refuses them, and cuDF "
            "ignores them"
        )


def check_field(node: Node, journal: Journal) -> None:
    try:
        (node.schema.name or b"").decode()
    except UnicodeDecodeError:
        journal.violation(f"the name of {node.path} is not UTF-8")
    if node.schema.flags & ~KNOWN_FLAGS:
        journal.violation(f"{node.path} has undefined flags: {node.schema.flags:#x}")
    if node.format == "+m":
        entries = node.children()[0]
        for part in (entries, entries.children()[0]):
            if part.schema.flags & NULLABLE:
                journal.violation(f"{part.path} is nullable; a map's entries and keys may not be")


def check_counts(node: Node, journal: Journal) -> None:
    array, form = node.array, node.format
    wanted = {"n": 0, "+us": 1, "+ud": 2}.get(form[:3], array.n_buffers)
    if array.n_buffers != wanted:
        journal.violation(f"{node.path} has a validity buffer, which the format '{form}' has not")
    if array.null_count == -1 and array.length:
        if node.has_validity and not array.buffers[0]:
            journal.violation(f"{node.path} has no validity bitmap, so its null count must be 0")
        elif node.has_validity:
            journal.peers_need(f"{node.path} has a null count of -1, which cuDF takes for 0")
    if form in (*STRINGS, *LISTS) and array.length == 0 and not array.buffers[1]:
        journal.peers_need(f"{node.path} is empty and has no offsets; Arrow C++ demands one")


def check_alignment(node: Node, journal: Journal) -> None:
    array = node.array
    has_numbers = node.has_validity and array.n_buffers > 1 and node.format[0] not in "bw"
    if has_numbers and array.length and array.buffers[1] % (alignment := min(node.width, 8)):
        journal.peers_need(
            f"buffer 1 of {node.path} is not aligned to {alignment} bytes; a consumer may refuse it"
        )


def device(root: Node, journal: Journal) -> None:
    require_structure(root)
    array = abi.as_device_array(root.array)
    kind = array.device_type
    if kind not in abi.DEVICE_TYPES:
        raise Violation(f"{kind} is not an Arrow device type")
    if array.sync_event and kind in abi.TYPES_WITHOUT_EVENTS:
        raise Violation(f"device type {kind} has no events, so sync_event must be null")
    if kind == abi.CUDA and array.device_id < 0:
        raise Violation(f"{array.device_id} is not the id of a GPU")
    if kind == abi.CPU and array.device_id != -1:
        journal.peers_need(f"the CPU's device_id is {array.device_id}; the convention is -1")
    if kind in (abi.CUDA_HOST, abi.CUDA_MANAGED) and array.device_id < 0:
        journal.peers_need("nanoarrow and cuDF need a GPU's id for pinned and managed memory")
    if problem := pointer_error(root):
        raise Violation(problem)
    for node in root.walk():
        if node.format in VIEWS and node.array.n_buffers > 3 and node.array.length:
            sizes = node.array.buffers[node.array.n_buffers - 1]
            if kind != abi.CUDA_MANAGED and not host_can_read(sizes):
                journal.peers_need(
                    f"the buffer sizes of {node.path} are on the device; Arrow C++ and nanoarrow "
                    "read them on the host"
                )


def contents(root: Node, journal: Journal) -> None:
    require_readable(root)
    try:
        nock.column(abi.BorrowedArray(root.schema, root.array), validate="full")
    except nock.InvalidArray as error:
        raise Violation(str(error)) from None
    read = device_of(root.array).read
    for node in root.walk():
        array = node.array
        if node.format.startswith("+ud") and array.length:
            ids = read(array.buffers[array.n_buffers - 2] + array.offset, array.length)
            offsets = read(array.buffers[array.n_buffers - 1] + 4 * array.offset, 4 * array.length)
            slots = sorted(zip(ids, itertools.count(), memoryview(offsets).cast("i")))
            if any(a[0] == b[0] and a[2] > b[2] for a, b in itertools.pairwise(slots)):
                journal.violation(f"the offsets of {node.path} into one child decrease")


def event(root: Node, journal: Journal) -> None:
    # Nothing may start nock on the device before the first read: that would wait for the producer.
    require_structure(root)
    has_event = isinstance(root.array, abi.DeviceArray) and root.array.sync_event
    moment = "its event fired" if has_event else "it was handed over without an event"
    journal.begin_step("waiting for the event")
    try:
        device = wait_until_ready(root.array)
    except Unreadable as error:
        raise Skip(f"the event cannot be waited for: {error}") from None
    journal.begin_step("reading the buffers")
    try:
        early = root.checksums(device)
    except Unreadable:
        early = None  # Unfinished offsets can point anywhere.
    journal.begin_step("waiting for the whole device")
    device.wait_for_everything()
    require_readable(root)
    if early is None:
        journal.violation(f"the array could not be read until some time after {moment}")
    elif name := first_change(early, root.checksums(device)):
        journal.violation(f"{name} changed after {moment}")


def reserved(root: Node, journal: Journal) -> None:
    if any(root.array.reserved):
        journal.violation("the reserved bytes of the ArrowDeviceArray are not zero")
