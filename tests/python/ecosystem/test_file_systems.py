"""Remote files: S3 as moto serves it on loopback, and fsspec's file system in memory."""

import os
import urllib.parse

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.fs
import pyarrow.parquet as pq
import pytest

import nock

from support.loading import counting
from support.optional import library
from support.sources import whole

KEY, REGION = "testing", "us-east-1"


@pytest.fixture(scope="module")
def endpoint():
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("AWS_CONFIG_FILE", os.devnull)
        patch.setenv("AWS_SHARED_CREDENTIALS_FILE", os.devnull)
        patch.setenv("no_proxy", "127.0.0.1")
        server = library("moto.server").ThreadedMotoServer("127.0.0.1", 0, False)
        server.start()
        yield "{}:{}".format(*server.get_host_and_port())
        server.stop()


@pytest.fixture(scope="module")
def s3(endpoint):
    filesystem = pyarrow.fs.S3FileSystem(
        access_key=KEY,
        secret_key=KEY,
        region=REGION,
        scheme="http",
        endpoint_override=endpoint,
        allow_bucket_creation=True,
    )
    filesystem.create_dir("bucket")
    return filesystem


def put(filesystem, path, content):
    with filesystem.open_output_stream(path) as file:
        file.write(content)


def test_s3_by_file_system_and_by_uri(s3, endpoint):
    for k in (2, 10):
        path = f"bucket/trips/k={k}/a.parquet"
        pq.write_table(counting(4, k * 10), path, filesystem=s3, row_group_size=2)
    put(s3, "bucket/trips/README.md", b"Some trips\n")
    expected = ds.dataset("bucket/trips", filesystem=s3, partitioning="hive", ignore_prefixes=["R"])
    table = expected.to_table().sort_by("n")
    query = {"region": REGION, "scheme": "http", "endpoint_override": endpoint}
    uri = f"s3://{KEY}:{KEY}@bucket/{{}}?{urllib.parse.urlencode(query)}".format
    for source in ("bucket/trips", "s3://bucket/trips/*/*.parquet"):
        assert whole(source, filesystem=s3).equals(table)
    for source in (uri("trips"), [uri("trips/k=2/a.parquet"), uri("trips/k=1*")], expected):
        assert whole(source).sort_by("n").equals(table)
    keep = (ds.field("k") == 10) & (ds.field("n") > 101)
    assert whole(uri("trips"), filter=keep, shard=(1, 2))["n"].to_pylist() == [103]
    with pytest.raises(FileNotFoundError, match=r"^cannot read 'bucket/gone'"):
        whole(uri("gone"))


def test_s3_tables_and_changes_are_noticed(s3):
    pq.write_table(counting(4), "bucket/table/data/a.parquet", filesystem=s3)
    loader = nock.load("bucket/table/data", "cpu", filesystem=s3)
    assert sum(map(len, loader)) == 4
    pq.write_table(counting(9), "bucket/table/data/a.parquet", filesystem=s3)
    with pytest.raises(nock.FileError, match="has changed"):
        list(loader)
    put(s3, "bucket/table/metadata/v1.metadata.json", b"{}")
    with pytest.raises(nock.FileError, match="an Iceberg table"):
        whole("bucket/table/data", filesystem=s3)


@pytest.fixture
def memory():
    filesystem = library("fsspec").filesystem("memory")
    yield filesystem
    filesystem.rm("/trips", recursive=True)


def test_an_fsspec_file_system(memory):
    pq.write_table(counting(400), "/trips/0.parquet", filesystem=memory, row_group_size=10)
    with memory.open("/trips/1", "wb") as file, pa.ipc.new_file(file, counting(0).schema) as writer:
        writer.write_table(counting(100, 400), 10)
    assert whole("memory://trips").equals(counting(500))
    for source in ("/trips", "memory://trips/*"):
        assert whole(source, filesystem=memory).equals(counting(500))


def test_a_change_is_noticed_without_a_time_or_another_size(memory):
    table = pa.table({"a": [1], "b": [2]})
    pq.write_table(table, "/trips/0.parquet", filesystem=memory)
    loader = nock.load("memory://trips", "cpu")
    list(loader)
    pq.write_table(table.select(["b", "a"]), "/trips/0.parquet", filesystem=memory)
    with pytest.raises(nock.FileError, match="has changed"):
        list(loader)
