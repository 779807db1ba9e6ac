"""Hugging Face datasets as sources. They are all made here, and the Hub is never asked."""

import os

import numpy as np
import pytest
from pyarrow.compute import field

import nock

from support.loading import numbers_of
from support.optional import library
from support.sources import assert_splits, whole

os.environ.update(HF_HUB_OFFLINE="1", HF_DATASETS_OFFLINE="1", HF_HUB_DISABLE_TELEMETRY="1")
datasets = library("datasets")

TOKENS = {"input_ids": [[1, 2, 3], [4, 5, 6]], "mask": [[1, 1, 1], [1, 1, 0]]}


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")


@pytest.fixture
def dataset():
    return datasets.Dataset.from_dict({"n": range(900), "ids": [[i] * (i % 4) for i in range(900)]})


def test_examples_of_lists_stay_rows(device):
    dataset = datasets.Dataset.from_dict(TOKENS)
    for source in (dataset, dataset.with_format("numpy"), dataset.to_iterable_dataset()):
        assert whole(source, device).to_pydict() == TOKENS
    for rows in (iter(dataset), iter(dataset.to_iterable_dataset())):
        with pytest.raises(nock.InvalidArgument, match="load the dataset"):
            whole(rows)
    assert whole(dataset.iter(1)).to_pydict() == TOKENS


def test_a_split_keeps_its_rows_and_their_order(dataset):
    parts = dataset.train_test_split(0.2, seed=1)
    for each in (parts["test"], dataset.shuffle(seed=2), dataset.select(range(5, 50))):
        assert whole(each).to_pydict() == each[:]
    with pytest.raises(nock.InvalidArgument, match=r"\['train', 'test'\].*dataset\['train'\]"):
        whole(parts)
    with pytest.raises(TypeError, match="join its parts"):
        whole(list(parts.values()))


def test_a_dataset_is_split(dataset):
    assert_splits(dataset, range(900))
    assert_splits(dataset.select(np.arange(0, 900, 2)), range(100, 900, 2), filter=field("n") > 99)


def test_a_format_chooses_columns_and_a_transform_is_refused(dataset):
    assert whole(dataset.with_format("numpy", columns=["ids"])).column_names == ["ids"]
    lazy = dataset.with_transform(lambda batch: batch)
    with pytest.raises(nock.InvalidArgument, match=r"with_format\(None\)"):
        whole(lazy)
    assert whole(lazy.with_format(None)).to_pydict() == dataset[:]


def test_an_iterable_dataset_runs_its_steps(dataset):
    mapped = dataset.to_iterable_dataset(3).map(lambda row: {"m": row["n"] * 2}).take(5)
    assert whole(mapped, columns=["m"]).to_pydict() == {"m": [0, 2, 4, 6, 8]}


def test_features_keep_their_values():
    features = {"x": datasets.Array2D((2, 2), "int32"), "y": datasets.ClassLabel(names=["a", "b"])}
    data = {"x": [[[1, 2], [3, 4]], [[5, 6], [7, 8]]], "y": [1, 0]}
    dataset = datasets.Dataset.from_dict(data, features=datasets.Features(features))
    assert whole(dataset.select([1, 0]), rows=2).to_pydict() == dataset[[1, 0]]


def test_a_saved_folder_loads_as_it_was_saved(dataset, tmp_path):
    datasets.DatasetDict(train=dataset, test=dataset.select([3, 1])).save_to_disk(
        tmp_path / "saved", num_shards={"train": 30, "test": 1}
    )
    with pytest.raises(nock.FileError, match=r"\['train', 'test'\].*saved/train"):
        whole(tmp_path / "saved")
    # This leaves a cache file among the data.
    datasets.load_from_disk(tmp_path / "saved/train").map(lambda row: {"n": -1})
    assert whole(tmp_path / "saved/train").to_pydict() == dataset[:]
    assert whole(tmp_path / "saved/test")["n"].to_pylist() == [3, 1]
    assert_splits(tmp_path / "saved/train", range(900))


def test_an_iterable_dataset_keeps_its_own_epoch(dataset):
    stream = dataset.to_iterable_dataset(num_shards=4).shuffle(seed=1, buffer_size=10)
    loader = nock.load(stream, "cpu")
    for epoch in (1, 2):
        stream.set_epoch(epoch)
        assert [n for it in numbers_of(loader) for n in it] == [row["n"] for row in stream]


@pytest.mark.parametrize("pattern", ["*", "*.arrow", "**/*.arrow"])
def test_a_glob_leaves_out_a_saved_folders_caches(dataset, tmp_path, pattern):
    dataset.save_to_disk(tmp_path / "saved")
    datasets.load_from_disk(tmp_path / "saved").map(lambda row: {"n": -1})
    assert whole(f"{tmp_path}/saved/{pattern}")["n"].to_pylist() == list(range(900))


@pytest.mark.parametrize(
    "step",
    [
        lambda it: it.filter(lambda row: row["n"] != 2),
        lambda it: it.filter(lambda row: row["n"] != 2).skip(1).take(1100),
        lambda it: it.filter(lambda row: row["n"] != 2).shuffle(seed=1, buffer_size=10),
        lambda it: it.rename_column("s", "t"),
        lambda it: it.map(lambda row: {"n": row["n"] + 1}, features=it.features),
        lambda it: it.with_format("numpy").map(lambda row: row, features=it.features),
    ],
)
def test_an_iterable_dataset_keeps_its_types_after_a_step_on_rows(step):
    features = {
        "n": datasets.Value("int16"),
        "s": datasets.Value("string"),
        "ids": [datasets.Value("int32")],
        "x": datasets.Array2D((1, 2), "float32"),
        "y": datasets.ClassLabel(names=["a", "b"]),
    }
    # The whole first batch has nulls alone in "s".
    rows = [
        {"n": i, "s": "a" if i > 1050 else None, "ids": [i] * (i % 3), "x": [[i, 0.5]], "y": i % 2}
        for i in range(1200)
    ]
    dataset = datasets.Dataset.from_list(rows, datasets.Features(features))
    stream = step(dataset.to_iterable_dataset())
    expected = datasets.Dataset.from_list(list(stream), stream.features).data.table
    loaded = whole(stream)
    assert loaded.schema.types == expected.schema.types
    assert loaded.to_pydict() == expected.to_pydict()
    assert whole(stream, columns=["n"]).equals(expected.select(["n"]))


@pytest.mark.filterwarnings("error:the source gives dicts")
def test_only_dicts_that_may_be_rows_get_a_warning():
    dataset = datasets.Dataset.from_dict(TOKENS)
    untyped = dataset.to_iterable_dataset().map(lambda row: row)
    for batches in (dataset.iter(1), untyped.iter(1), untyped):
        assert whole(batches).to_pydict() == TOKENS
    for rows in (dataset.to_list(), (row for row in dataset)):
        with pytest.warns(UserWarning, match="from_pylist"):
            whole(rows)


def test_a_step_on_rows_loses_nothing_to_stale_features():
    stream = datasets.Dataset.from_dict({"n": [1, 2]}).to_iterable_dataset()
    added = stream.map(lambda row: {"z": 7}, features=stream.features)
    assert whole(added).to_pylist() == list(added)
    with pytest.raises(ValueError, match="truncated"):
        whole(stream.map(lambda row: {"n": row["n"] / 2}, features=stream.features))


def test_a_streamed_image_keeps_its_bytes():
    features = datasets.Features({"image": datasets.Image()})
    rows = [{"image": {"bytes": b"not decoded", "path": None}}]
    stream = datasets.IterableDataset.from_generator(lambda: iter(rows), features)
    assert whole(stream).to_pylist() == rows
