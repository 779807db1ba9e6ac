"""This table lists the protections against races, which run.py removes one at a time."""

# Each entry has a file, a protection, the code that replaces it, and the tests that must then fail.
# A test is named as in GoogleTest, or by its pytest id under tests/python.
MUTANTS = [
    (
        "src/cdata/export_array.cpp",
        "out->sync_event = event;",
        "out->sync_event = nullptr;",
        ["AConsumerThatWaitsOnTheEventSeesOnlyFinishedData"],
    ),
    (
        "src/exchange/view_or_copy.cpp",
        "BoundStream::after(data->ready, location.require_backend(), request.copy.stream);",
        "",
        ["TheConsumersStreamWaitsAndTheHostDoesNot"],
    ),
    (
        "src/tensor/dlpack.cpp",
        "tensor->owner_->mark_exported(tensor->confined_to_);",
        "{}",
        ["ADroppedTensorIsNotReusedUnderItsKernel", "AProducerOutlivesAConsumersKernel"],
    ),
    (
        "src/cdata/export_array.cpp",
        "tree->mark_exported(data.confined_to);",
        "",
        ["ADroppedArrayIsNotReusedUnderItsKernel"],
    ),
    (
        "src/transfer/transfer.cpp",
        "work.keep(owner);",
        "",
        ["APinnedSourceLivesUntilItsCopyHasRun", "AProducerOutlivesAQueuedCopyOfItsArray"],
    ),
    (
        "src/memory/allocation.cpp",
        "uses_.push_back(fence);",
        "",
        [
            "AStreamScopedReleaseWaitsForThatStreamAlone",
            "AProducerGetsItsMemoryBackWithoutAFurtherCall",
        ],
    ),
    (
        "src/memory/quarantine.cpp",
        "if (!is_same(*first, stream)) allocation.mark_exported();",
        "",
        ["MemoryThatTwoStreamsWerePromisedWaitsForBoth"],
    ),
    (
        "src/memory/quarantine.cpp",
        "for (; is_over() && Clock::now() < deadline; collect()) wait.pause();",
        "",
        [
            "PastItsLimitAnAllocationWaitsForTheOldestFence",
            "PastItsLimitAnImportWaitsForTheOldestFence",
        ],
    ),
    (
        "src/memory/backlog.cpp",
        "if (!permit || backend.is_capturing(stream))",
        "if (backend.is_capturing(stream))",
        ["TheReleaseThreadRecordsNothingWhileCollectionsAreHeld"],
    ),
    (
        "src/memory/pool.cpp",
        "if (!reused) fit_to_use(size);",
        "",
        ["RandomSizesReserveLittleMoreThanTheirPeakOnABusyDevice"],
    ),
    (
        "src/exchange/stream_release.cpp",
        "|| is_same(stream, confined_to)",
        "|| true",
        [
            "ACallThatNamesAnotherStreamInheritsNothing",
            "AViewForAnotherStreamLosesThePromise",
            "AnExportToAnotherStreamLosesThePromise",
        ],
    ),
    (
        "src/api/construct.hpp",
        "if (promised_.named())",
        "if (false)",
        ["ThePromisedStreamWaitsForWhatIsMadeFromTheData"],
    ),
    (
        "src/memory/backlog.cpp",
        "EventPtr fence_on_stream(Backend& backend, StreamHandle stream) {",
        "EventPtr fence_on_stream(Backend& backend, StreamHandle stream) {"
        "  return RecordedEvent::record(backend, stream);",
        ["NoFenceIsRecordedOnAStreamDuringItsCapture"],
    ),
    (
        "src/load/stages.cpp",
        "state_->options.stream; stream.named())",
        "state_->options.stream; false)",
        ["ALoadersStreamWaitsForEachBatch"],
    ),
    (
        "src/exchange/lease.cpp",
        "consumer = last->consumer_stream())",
        "consumer = nullptr)",
        ["ALeaseWritesInPlaceAfterThePromisedStream"],
    ),
    (
        "src/cdata/import_array.cpp",
        "if (producer.named() && ",
        "if (producer.named() && false && ",
        ["WrappedMemoryIsReadyAfterItsStreamEvenOnceThatIsGone"],
    ),
    (
        "src/exec/context.cpp",
        "BoundStream::after(source.ready, backend, stream)",
        "BoundStream::after(nullptr, backend, stream)",
        ["ACastWaitsForItsSource"],
    ),
    (
        "src/tensor/column_reads.cpp",
        "context_.keep(leaf.array->buffers[1]);",
        "",
        ["ASourceOutlivesItsQueuedCast"],
    ),
    (
        "src/tensor/from_tensor.cpp",
        "StreamRef{static_cast<void*>(nullptr)}",
        "StreamRef{}",
        ["WithoutAStreamItFollowsTheLegacyDefaultStream"],
    ),
    (
        "src/tensor/list_extent.cpp",
        "context.keep(column.array);",
        "static_cast<void>(context);",
        ["ListsOutliveTheirQueuedPadding"],
    ),
    (
        "src/compute/take.cpp",
        "events.push_back(input.ready);",
        "",
        ["ItWaitsForItsSourceAndItsIndices"],
    ),
    (
        "src/compute/encode.cpp",
        "context.keep(values);",
        "",
        ["ItsSourceAndItsVocabularyOutliveAQueuedEncode"],
    ),
    (
        "src/compute/encode.cpp",
        "context.keep(table);",
        "static_cast<void>(context);",
        ["ItsSourceAndItsVocabularyOutliveAQueuedEncode"],
    ),
    (
        "src/load/rebatcher.cpp",
        "chunk_.ready = given.ready;",
        "",
        ["AShuffleWaitsForAChunkThatIsStillBeingWritten"],
    ),
    (
        "src/exchange/lease.cpp",
        "exported |= buffer.owner->may_have_work_on_any_stream();",
        "static_cast<void>(buffer);",
        ["AFormerConsumersPendingKernelForcesACopy"],
    ),
    (
        "src/exchange/lease.cpp",
        "events.insert(events.end(), last->uses().begin(), last->uses().end());",
        "",
        ["WritesFollowAQueuedCopyOfTheOldValues"],
    ),
    (
        "src/exchange/lease.cpp",
        "any_stream_ |= ",
        "any_stream_ &= ",
        ["TheNewEventCoversWritesOnAnyStream"],
    ),
    (
        "src/memory/submission.cpp",
        "for (const BlockPtr& block : scratch_.blocks()) keep(block);",
        "",
        ["ItsTablesAndBuffersOutliveItsWork"],
    ),
    (
        "src/memory/submission.cpp",
        "has_unfinished_work_ = !is_on_host();",
        "",
        ["WorkThatAnErrorCutsShortIsStillWaitedFor"],
    ),
    (
        "backends/gpu/device_barrier.cpp",
        "pending_[event] = ++records_;",
        "",
        ["device/test_drivers.py::test_released_memory_waits_for_every_stream[cuda_12]"],
    ),
    (
        "src/exchange/negotiation.cpp",
        "!location.backend->has_concurrent_managed_access()",
        "false",
        ["device/test_drivers.py::test_the_host_gets_managed_memory_only_with_concurrent_access"],
    ),
    (
        "python/nock/_senders.py",
        "_waiting_process = os.getpid()",
        "pass",
        ["ipc/test_ending_workers.py::test_a_forked_worker_waits_too[fork]"],
    ),
]
