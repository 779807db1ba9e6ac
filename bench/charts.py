"""The charts of the README and of docs/performance.md."""

from pathlib import Path

import matplotlib.pyplot as plt
from doc_tables import PEERS, TRANSFER_TARGETS, Figures
from loading import BY_HAND

plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "nock", "font.size": 9})


def draw_transfers(figures: Figures, path: Path) -> None:
    figure, axes = plt.subplots(figsize=(8.5, 3.6), layout="constrained")
    for who, marker in zip(["nock", "nock, Python", *PEERS], "oDs^vPX", strict=True):
        if works := [work for work in TRANSFER_TARGETS if who in figures[work]]:
            ratios = [figures[work][who] / figures[work]["link"] for work in works]
            axes.scatter(ratios, works, marker=marker, label=who, zorder=2 + (who == "nock"))
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(xscale="log", xlabel="Time as a multiple of one pinned copy (lower is better)")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.invert_yaxis()
    axes.grid(alpha=0.25)
    axes.legend(loc="upper right")
    figure.savefig(path, metadata={"Date": None})


def draw_job(figures: Figures, path: Path) -> None:
    """The figures are those of the parts `loading` and `decoders`."""
    on_host, on_gpu = figures["Parquet of clicks"], figures.get("cuDF's Parquet of clicks", {})
    bars = {
        "PyArrow and PyTorch, by hand": on_host[BY_HAND],
        "nock.load": on_host["shuffled"],
        "cuDF and PyTorch, by hand": on_gpu.get(BY_HAND),
        'nock.load, decoder="cudf"': on_gpu.get("shuffled"),
    }
    rates = {name: rate for name, rate in bars.items() if rate}
    figure, axes = plt.subplots(figsize=(7, 1.8), layout="constrained")
    colours = ["C0" if name.startswith("nock") else "0.65" for name in rates]
    axes.bar_label(axes.barh(list(rates), list(rates.values()), color=colours), fmt=" %.1f")
    axes.set(xlabel="Parquet files to shuffled PyTorch tensors, in GB/s (higher is better)")
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None})
