"""This table lists the protections against races, which run.py removes one at a time."""

# Each entry has a file, a protection, the code that replaces it, and the tests that must then fail.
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
