"""`nock run` on real programs: it names planted faults, and blames no correct program."""

import subprocess
from pathlib import Path

import pytest

from nock import _core
from nock._cli.checked_command import find_cuda_tool

pytestmark = [pytest.mark.gpu, pytest.mark.unchecked]
GALLERY = Path(_core.__file__).parents[2] / "examples/plain_gallery"
CUDA_SOURCE = """
__global__ void fill_too_far(int* values, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i <= count) values[i] = 1;
}
extern "C" void fill(int* values, int count) {
  fill_too_far<<<count / 128 + 1, 128>>>(values, count);
}
"""
PLANTED = {
    "torch": """
        import ctypes, pathlib, torch
        library = ctypes.CDLL(str(pathlib.Path(__file__).with_name("fill.so")))

        @torch.library.custom_op("planted::fill", mutates_args=["values"])
        def fill(values: torch.Tensor) -> None:
            library.fill(ctypes.c_void_p(values.data_ptr()), len(values))

        values = torch.empty(COUNT, dtype=torch.int32, device="cuda")  # Allocation
        fill(values)
        torch.cuda.synchronize()
    """,
    "triton": """
        import torch, triton, triton.language as tl

        @triton.jit
        def fill_too_far(values, count):
            i = tl.program_id(0) * 128 + tl.arange(0, 128)
            tl.store(values + i, 1, mask=i <= count)

        values = torch.empty(COUNT, dtype=torch.int32, device="cuda")  # Allocation
        fill_too_far[(COUNT // 128 + 1,)](values, COUNT)
        torch.cuda.synchronize()
    """,
    "cupy": """
        import cupy
        code = '''extern "C" __global__ void fill_too_far(int* values, long count) {
          const int i = blockIdx.x * blockDim.x + threadIdx.x;
          if (i <= count) values[i] = 1;
        }'''
        values = cupy.empty(COUNT, "int32")  # Allocation
        cupy.RawKernel(code, "fill_too_far")((COUNT // 128 + 1,), (128,), (values, COUNT))
        cupy.cuda.Device().synchronize()
    """,
}
CORRECT = {
    "cublas_cudnn_cufft": """
        import copy, torch
        torch.backends.cudnn.allow_tf32 = False
        nn = torch.nn
        host = nn.Sequential(nn.Conv2d(3, 7, 3), nn.BatchNorm2d(7), nn.Flatten())
        host.append(nn.Linear(1575, 33))
        inputs, gradients = torch.randn(5, 3, 17, 17), []
        for model, x in [(copy.deepcopy(host).cuda(), inputs.cuda()), (host, inputs)]:
            torch.fft.rfft(model(x)).abs().sort().values.cumsum(1).mean().backward()
            gradients.append(model[0].weight.grad.cpu())
        torch.testing.assert_close(*gradients, rtol=1e-2, atol=1e-3)
        square = torch.randn(65, 65, device="cuda") + 20 * torch.eye(65, device="cuda")
        assert torch.allclose(square.inverse() @ square, torch.eye(65).cuda(), atol=1e-4)
        halves = torch.ones(333, 77, device="cuda", dtype=torch.bfloat16)
        assert ((halves @ halves.T) == 77).all()
    """,
    "nccl": """
        import torch, torch.distributed as dist
        dist.init_process_group("nccl", f"file://{__file__}.store", rank=0, world_size=1)
        values = torch.ones(1003, device="cuda")
        dist.all_reduce(values)
        model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(1003, 1).cuda())
        model(values).sum().backward()
        assert model.module.weight.grad.sum() == 1003
        dist.destroy_process_group()
    """,
    "torch_graph": """
        import torch
        x, weights = torch.ones(33, 33, device="cuda"), torch.ones(33, 33, device="cuda")
        x @ weights
        with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
            y = (x + 1) @ weights + 1
        for value in range(3):
            x.fill_(value)
            others = [torch.full_like(x, -1) for _ in range(100)]
            graph.replay()
            assert (y == 33 * (value + 1) + 1).all() and all((each == -1).all() for each in others)
    """,
    "torch_compiled_graph": """
        import torch
        step = torch.compile(lambda x: (x + 1).square().sum(), mode="reduce-overhead")
        for value in range(4):
            assert step(torch.full((1003,), float(value), device="cuda")) == 1003 * (value + 1) ** 2
    """,
    "torch_sharing": """
        import torch, torch.multiprocessing as mp
        def child(values):
            values += 1
            torch.cuda.synchronize()
        if __name__ == "__main__":
            values = torch.ones(1003, device="cuda")
            torch.cuda.synchronize()
            process = mp.get_context("spawn").Process(target=child, args=[values])
            process.start()
            process.join()
            assert values.sum() == 2006
    """,
    "torch_workers": """
        import torch
        total = torch.zeros((), device="cuda")
        for batch in torch.utils.data.DataLoader(range(100), 8, num_workers=2, pin_memory=True):
            total += batch.cuda(non_blocking=True).sum()
        assert total == 4950
    """,
    "jax": """
        import jax, jax.numpy as jnp
        step = jax.jit(lambda x: jnp.sort(x @ x.T, axis=1).sum())
        assert all(step(jnp.ones((33, 17))) == 33 * 33 * 17 for _ in range(5))
    """,
    "cupy": """
        import cupy
        values = cupy.arange(1003.0)
        assert abs(cupy.fft.fft(cupy.sort(values[::-1]))[0] - 502503) < 1e-3
        many = [cupy.full(3, at) for at in range(6000)]
        assert sum(many).tolist() == [17997000] * 3
    """,
    "nock": """
        import nock, pyarrow as pa, torch
        table = pa.table({"x": range(100_003)})
        loader = nock.load(table, "cuda", rows=1000, shuffle=True)
        assert sum(int(torch.from_dlpack(b["x"]).sum()) for b in loader) == 100_003 * 50_001
    """,
}
NEED_THE_CACHE = {"torch_compiled_graph", "torch_sharing"}
LIBRARIES = {"cublas_cudnn_cufft": "torch", "nccl": "torch", "nock": "torch"}


def nvcc(*arguments):
    flags = ["-std=c++20", "-arch=native", "-lineinfo", "-g"]
    subprocess.run([find_cuda_tool("nvcc"), *flags, *arguments], check=True)


@pytest.mark.parametrize("count", [1003, 1024], ids=["canary", "guard_page"])
@pytest.mark.parametrize("library", PLANTED)
def test_a_planted_overrun_is_named(python, tmp_path, library, count):
    pytest.importorskip(library)
    if library == "torch":
        (tmp_path / "fill.cu").write_text(CUDA_SOURCE)
        nvcc("-shared", "-Xcompiler=-fPIC", "-o", tmp_path / "fill.so", tmp_path / "fill.cu")
    outcome = python(PLANTED[library].replace("COUNT", str(count)))
    finding = outcome.only_finding()
    assert finding["kernel"] or finding["suspects"], outcome.stderr
    kernel = finding["kernel"] or finding["suspects"][-1]
    (buffer,) = [finding["buffer"]] if finding["buffer"] else kernel["buffers"]
    assert kernel["name"].startswith("fill_too_far")
    assert (buffer["bytes"], buffer["allocated_at"]) == (4 * count, outcome.line("Allocation"))
    if count == 1024 and find_cuda_tool("cuda-gdb"):
        lines = {"torch": "fill.cu:4", "triton": "program.py:7", "cupy": ""}
        assert Path(kernel["source"] or "").name == lines[library]


@pytest.mark.parametrize("name", CORRECT)
def test_a_correct_program_is_clean(python, name):
    pytest.importorskip(LIBRARIES.get(name, name.partition("_")[0]))
    cache = {"PYTORCH_NO_CUDA_MEMORY_CACHING": "0"} if name in NEED_THE_CACHE else {}
    outcome = python(CORRECT[name], NCCL_SOCKET_IFNAME="lo", **cache)
    outcome.assert_clean()
    assert outcome["checked"]["allocations"] > 0
    assert outcome["checked"]["launches"] > 0


@pytest.mark.parametrize("runtime", ["static", "shared"])
def test_a_correct_program_is_clean_with_either_runtime(nock_run, tmp_path, runtime):
    source, program = Path(__file__).with_name("correct_program.cu"), tmp_path / "program"
    libraries = Path(find_cuda_tool("nvcc")).parents[1] / "lib64"
    nvcc(f"--cudart={runtime}", f"-Xlinker=-rpath={libraries}", "-o", program, source)
    outcome = nock_run([program], "--leaks")
    outcome.assert_clean("IPC", "managed", "graph")
    assert outcome["checked"]["processes"] == 2
    assert outcome["checked"]["allocations"] > 400


def test_the_static_runtimes_own_frames_are_passed_over(nock_run):
    finding = nock_run([GALLERY, "double-free"]).only_finding()
    for place in (
        finding["place"],
        *(finding["buffer"][at] for at in ("allocated_at", "freed_at")),
    ):
        assert "plain_gallery.cu:" in place
    finding = nock_run([GALLERY, "bad-launch-configuration"]).only_finding()
    assert "plain_gallery.cu:" in finding["place"]
    assert "twice(int const*, int*, int)" in finding["kernel"]["name"]
