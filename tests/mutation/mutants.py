"""Remove each protection against a race in turn, and check that its test then fails.

Usage: python tests/mutation/mutants.py sim|cuda
It works on a copy of the tree, in build/mutants.
"""

import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
COPY = ROOT / "build/mutants"

# The file, the protection, what is left without it, and the tests that must each notice.
MUTANTS = [
    (
        "src/cdata/export_array.cpp",
        "out->sync_event = event;",
        "out->sync_event = nullptr;",
        ["AConsumerThatWaitsOnTheEventSeesOnlyFinishedData"],
    ),
    (
        "src/exchange/view_or_copy.cpp",
        "Queue::after(stored->ready, place.require_backend(), order.stream);",
        "",
        ["TheConsumersStreamWaitsAndTheHostDoesNot"],
    ),
    (
        "src/tensor/dlpack.cpp",
        "tensor->owner_->expose();",
        "{}",
        ["ADroppedTensorIsNotReusedUnderItsKernel", "AProducerOutlivesAConsumersKernel"],
    ),
    (
        "src/cdata/export_array.cpp",
        "tree->expose();",
        "",
        ["ADroppedArrayIsNotReusedUnderItsKernel"],
    ),
    (
        "src/transfer/array_source.cpp",
        "work.add(buffer.owner);",
        "static_cast<void>(buffer);",
        ["APinnedSourceLivesUntilItsCopyHasRun", "AProducerOutlivesAQueuedCopyOfItsArray"],
    ),
    (
        "src/memory/quarantine.cpp",
        "allocation.uses_.push_back(Fence::record(backend_, stream));",
        "",
        ["AStreamScopedReleaseWaitsForThatStreamAlone"],
    ),
    (
        "src/cdata/import_array.cpp",
        "if (producer.named() && ",
        "if (producer.named() && false && ",
        ["WrappedMemoryIsReadyAfterItsStreamEvenOnceThatIsGone"],
    ),
    (
        "src/exec/context.cpp",
        "Queue::after(source.ready, backend, stream)",
        "Queue::after(nullptr, backend, stream)",
        ["ACastWaitsForItsSource"],
    ),
    (
        "src/tensor/matrix.cpp",
        "workshop_.use(leaf.array->buffers[1]);",
        "",
        ["ASourceOutlivesItsQueuedCast"],
    ),
    (
        "src/exchange/lease.cpp",
        "exposed |= buffer.owner->is_exposed();",
        "static_cast<void>(buffer);",
        ["AFormerConsumersPendingKernelForcesACopy"],
    ),
    (
        "src/exchange/lease.cpp",
        "fences.insert(fences.end(), last->uses().begin(), last->uses().end());",
        "",
        ["WritesFollowAQueuedCopyOfTheOldValues"],
    ),
    (
        "src/exchange/lease.cpp",
        "any_stream_ |= ",
        "any_stream_ &= ",
        ["TheNewEventCoversWritesOnAnyStream"],
    ),
]


def build():
    command = ["cmake", "--build", "build/release", "--target", "nock_tests"]
    subprocess.run(command, cwd=COPY, check=True, stdout=subprocess.DEVNULL)


def passes(tests, device):
    chosen = ":".join(f"*.{test}/{device}" for test in tests)
    command = [COPY / "build/release/tests/cpp/nock_tests", f"--gtest_filter={chosen}"]
    output = subprocess.run(command, capture_output=True, text=True, errors="replace").stdout
    return output.count("[       OK ]") == len(tests)


def main(device):
    ignored = shutil.ignore_patterns("build", ".*")
    shutil.copytree(ROOT, COPY, ignore=ignored, dirs_exist_ok=True, copy_function=shutil.copy)
    options = ["-DNOCK_PYTHON=OFF", "-DNOCK_BENCHMARKS=OFF", "-DCMAKE_CXX_FLAGS_RELEASE="]
    configure = ["cmake", "--preset", "release", *options]
    subprocess.run(configure, cwd=COPY, check=True, stdout=subprocess.DEVNULL)
    build()
    if not passes([test for *_, tests in MUTANTS for test in tests], device):
        sys.exit(f"The tests do not all pass on {device} to begin with.")

    survivors = 0
    for name, protection, without, tests in MUTANTS:
        source = (ROOT / name).read_text()
        assert source.count(protection) == 1, f"{name} no longer has {protection}"
        (COPY / name).write_text(source.replace(protection, without))
        build()
        for test in tests:
            survived = passes([test], device)
            survivors += survived
            print("STILL PASSES" if survived else "fails as it should", test, flush=True)
        (COPY / name).write_text(source)
    sys.exit(survivors > 0)


if __name__ == "__main__":
    main(sys.argv[1])
