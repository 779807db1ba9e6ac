"""Loaders in PyTorch's DataLoader, torchdata's StatefulDataLoader and Lightning."""

import itertools
import pickle

import pyarrow.parquet as pq
import pytest

import nock

from support.loading import counting
from support.optional import library
from support.scripts import run

torch = library("torch")
library("nock.torch")
DataLoader = torch.utils.data.DataLoader

pytestmark = pytest.mark.filterwarnings("ignore:This DataLoader will create", "ignore:.*fork")


def numbers(batch):
    return torch.from_dlpack(batch["n"])


def lists(batches):
    return [batch.tolist() for batch in batches]


def flat(batches):
    return list(itertools.chain(*lists(batches)))


@pytest.fixture
def path(tmp_path):
    pq.write_table(counting(203), tmp_path / "data", row_group_size=2)
    return tmp_path / "data"


def shuffled(source, **options):
    return nock.load(source, "cpu", rows=10, shuffle=40, **options).map(numbers)


def test_only_nock_torch_imports_pytorch():
    script = """
        import sys
        list(nock.load(pa.table({"x": [1]}), "cpu", shard="auto", shuffle=True))
        print("torch" in sys.modules)
    """
    assert run(script) == "False\n"


@pytest.mark.parametrize("workers", [0, 1, 3])
@pytest.mark.parametrize(("remainder", "rows"), [("keep", 203), ("drop", 200), ("pad", 220)])
def test_workers_and_ranks_give_each_row_once(path, workers, remainder, rows):
    seen = []
    for rank in range(2):
        dataset = nock.torch.dataset(shuffled(path, shard=(rank, 2), remainder=remainder))
        loader = DataLoader(dataset, batch_size=None, num_workers=workers)
        batches = list(loader)
        assert len(batches) == len(loader)
        seen += flat(batches)
    assert (len(seen), len(set(seen))) == (rows, min(rows, 203))


def test_one_worker_reads_a_stream():
    dataset = nock.torch.dataset(shuffled(counting(50).to_reader(7)))
    assert sorted(flat(DataLoader(dataset, batch_size=None, num_workers=2))) == list(range(50))


def test_a_worker_reads_all_of_an_opened_stream_and_only_once():
    loader = nock.load(iter(counting(30).to_batches(10)), "cpu")
    assert loader.schema.names == ["n"]
    batches = DataLoader(nock.torch.dataset(loader.map(numbers)), batch_size=None, num_workers=1)
    assert flat(batches) == list(range(30))
    with pytest.raises(Exception, match="can be read only once"):
        list(batches)


def test_a_source_that_may_split_itself_gets_one_worker():
    class Splitting(torch.utils.data.IterableDataset):
        def __iter__(self):
            worker = torch.utils.data.get_worker_info()
            return iter(counting(40).to_batches(10)[worker.id :: worker.num_workers])

    dataset = nock.torch.dataset(nock.load(Splitting(), "cpu").map(numbers))
    with pytest.raises(Exception, match="pass num_workers=1"):
        list(DataLoader(dataset, batch_size=None, num_workers=2))
    assert flat(DataLoader(dataset, batch_size=None, num_workers=1)) == list(range(40))


def test_a_lazy_frame_needs_spawned_workers(path):
    dataset = nock.torch.dataset(shuffled(library("polars").scan_parquet(path)))
    options = {"batch_size": None, "num_workers": 1, "timeout": 200}
    with pytest.raises(Exception, match="multiprocessing_context='spawn'"):
        list(DataLoader(dataset, multiprocessing_context="fork", **options))
    spawned = DataLoader(dataset, multiprocessing_context="spawn", **options)
    assert sorted(flat(spawned)) == list(range(203))


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_persistent_workers_learn_of_each_epoch(path, start):
    loader = shuffled(path, categories={"n": nock.Vocabulary(range(203))})
    options = {"num_workers": 2, "persistent_workers": True, "multiprocessing_context": start}
    batches = DataLoader(nock.torch.dataset(loader), batch_size=None, **options)
    orders = []
    for epoch in (0, 1, 0):
        loader.set_epoch(epoch)
        orders.append(flat(batches))
    assert orders[0] == orders[2] != orders[1]
    assert sorted(orders[1]) == list(range(203))


def test_a_pickled_dataset_gives_the_same(path):
    dataset = nock.torch.dataset(shuffled(path))
    dataset.set_epoch(4)
    expected = lists(pickle.loads(pickle.dumps(dataset)))
    assert expected == lists(dataset)
    dataset.set_epoch(4)
    next(iter(dataset))
    dataset.load_state_dict(dataset.state_dict())
    assert lists(pickle.loads(pickle.dumps(dataset))) == expected[1:]


def test_the_loaders_own_state_is_refused_where_workers_read_it(path):
    loader = shuffled(path)
    state = loader.state_dict()
    batches = DataLoader(nock.torch.dataset(loader), batch_size=None, num_workers=1)
    list(batches)
    with pytest.raises(nock.InvalidArgument, match="StatefulDataLoader"):
        loader.state_dict()
    loader.load_state_dict(state)
    with pytest.raises(Exception, match="StatefulDataLoader"):
        list(batches)


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_a_stream_is_refused_in_workers(path, start):
    loader = nock.load(path, "cpu", stream=1, release="stream")
    with pytest.raises(Exception, match="a stream belongs to one process"):
        list(
            DataLoader(
                nock.torch.dataset(loader), None, num_workers=1, multiprocessing_context=start
            )
        )


@pytest.mark.parametrize("workers", [0, 2])
@pytest.mark.parametrize("done", [7, None])
def test_a_stateful_data_loader_resumes(path, workers, done):
    stateful = library("torchdata.stateful_dataloader").StatefulDataLoader
    whole, before, after = (
        stateful(nock.torch.dataset(shuffled(path)), batch_size=None, num_workers=workers)
        for _ in range(3)
    )

    def epoch(loader, number):
        loader.dataset.set_epoch(number)
        return lists(loader)

    before.dataset.set_epoch(1)
    seen = lists(itertools.islice(before, done))
    after.load_state_dict(before.state_dict())
    assert seen + (epoch(after, 1) if done else []) == epoch(whole, 1)
    assert epoch(after, 2) == epoch(whole, 2)


@pytest.fixture
def fit(path, tmp_path):
    """Returns a function that trains, and gives the batches of each epoch and the bar's totals."""
    lightning = library("lightning")
    callbacks = lightning.pytorch.callbacks

    class Model(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.weight, self.seen, self.totals = torch.nn.Parameter(torch.ones(())), {}, set()

        def training_step(self, batch):
            self.seen.setdefault(self.current_epoch, []).append(batch.tolist())
            self.totals.add(self.trainer.progress_bar_callback.train_progress_bar.total)
            return self.weight * batch.sum()

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0.0)

    def fit(checkpoint=None, **saving):
        saver = callbacks.ModelCheckpoint(tmp_path, "{step}", save_top_k=-1, **saving)
        trainer = lightning.Trainer(
            accelerator="cpu",
            max_epochs=3,
            logger=False,
            enable_model_summary=False,
            callbacks=[saver, callbacks.TQDMProgressBar()],
        )
        trainer.fit(model := Model(), shuffled(path), ckpt_path=checkpoint)
        return model.seen, model.totals

    return fit


@pytest.mark.filterwarnings("ignore:Checkpoint directory", "error:this pass has the same order")
@pytest.mark.parametrize(
    ("saving", "step"),
    [({"every_n_train_steps": 30}, 30), ({"every_n_train_steps": 21}, 21), ({}, 21)],
)
def test_lightning_shuffles_each_epoch_and_resumes_anywhere(tmp_path, fit, saving, step):
    epochs, totals = fit(**saving)
    assert totals == {21}
    assert len({str(batches) for batches in epochs.values()}) == 3
    assert all(sorted(itertools.chain(*each)) == list(range(203)) for each in epochs.values())
    resumed, _ = fit(tmp_path / f"step={step}.ckpt")
    assert resumed == {1: epochs[1][step - 21 :], 2: epochs[2]}


def test_lightning_validates_and_predicts_with_a_loader(path):
    lightning = library("lightning")

    class Model(lightning.LightningModule):
        def validation_step(self, batch):
            self.log("rows", float(len(batch)), reduce_fx="sum", batch_size=1)

        def predict_step(self, batch):
            return batch

    trainer = lightning.Trainer(accelerator="cpu", logger=False, enable_checkpointing=False)
    loader = nock.load(path, "cpu", rows=10).map(numbers)
    assert trainer.validate(Model(), loader) == [{"rows": 203}]
    assert flat(trainer.predict(Model(), loader)) == list(range(203))
