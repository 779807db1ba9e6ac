"""Prepare flights with cuDF, score them with PyTorch, and sum the scores up with cuDF.

No column crosses the link between the two. The data is that of examples/flights.py.
"""

import math
import sys

import cudf
import pyarrow as pa
import pyarrow.compute as pc
import pylibcudf as plc
import torch
from flights import read_flights

import nock

FEATURES = ["dep_delay", "distance", "hour", "usual_delay"]
WEIGHTS = [0.08, -0.0002, 0.01, 0.02]


def as_frame(batch: nock.Batch) -> cudf.DataFrame:
    table = plc.Table.from_arrow(batch.to(schema="cudf"))
    return cudf.DataFrame.from_pylibcudf(table, {"columns": batch.column_names})


def chances_on_gpu(flights: pa.Table) -> dict[str, float]:
    """Return each carrier's mean chance of arriving late, in summer."""
    frame = as_frame(nock.batch(flights, "cuda"))
    weights = torch.tensor(WEIGHTS, device="cuda")

    with nock.audit() as seen:
        usual = frame.groupby("dest")["dep_delay"].mean().reset_index(name="usual_delay")
        summer = frame[frame["month"].between(6, 8)].merge(usual, on="dest")

        batch = nock.batch(summer)
        features = torch.from_dlpack(batch.to_matrix(FEATURES, fill=0))
        scored = nock.batch({"carrier": batch["carrier"], "chance": (features @ weights).sigmoid()})

        means = as_frame(scored).groupby("carrier")["chance"].mean()

    # cuDF's own operations pass sizes and tables of pointers over the link.
    crossed, column = seen.bytes_to_device + seen.bytes_to_host, len(batch) * 4
    print(f"{len(batch):,} flights scored, and {crossed:,} bytes crossed the link meanwhile.")
    if crossed > column // 4:
        sys.exit(f"That may be a column, since the smallest has {column:,} bytes.")
    return dict(means.to_pandas())


def chances_by_pyarrow(flights: pa.Table) -> dict[str, float]:
    usual = flights.group_by("dest").aggregate([("dep_delay", "mean")])
    summer = flights.filter((pc.field("month") >= 6) & (pc.field("month") <= 8))
    summer = summer.join(usual.rename_columns({"dep_delay_mean": "usual_delay"}), "dest")
    score = pa.scalar(0.0)
    for name, weight in zip(FEATURES, WEIGHTS, strict=True):
        score = pc.add(score, pc.multiply(summer[name].fill_null(0), weight))
    chances = summer.append_column("chance", pc.divide(1, pc.add(1, pc.exp(pc.negate(score)))))
    means = chances.group_by("carrier").aggregate([("chance", "mean")]).to_pydict()
    return dict(zip(means["carrier"], means["chance_mean"], strict=True))


def main() -> None:
    flights = read_flights().select(["carrier", "dest", "month", *FEATURES[:-1]])
    found, expected = chances_on_gpu(flights), chances_by_pyarrow(flights)
    print(", ".join(f"{carrier} {found[carrier]:.0%}" for carrier in sorted(found)))
    if found.keys() != expected.keys() or not all(
        math.isclose(found[carrier], expected[carrier], rel_tol=1e-4) for carrier in found
    ):
        sys.exit(f"PyArrow disagrees: {expected}")
    print("PyArrow agrees.")


if __name__ == "__main__":
    main()
