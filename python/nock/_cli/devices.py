"""`nock devices` lists the devices that nock can use, and why any backend is unavailable."""

import argparse
from typing import Any

import nock
from nock._cli import terminal

BACKENDS = ["cuda", "rocm", "vulkan"]
ROCM_NOTE = "nock's ROCm backend has not run on AMD hardware"


def configure_parser(parser: argparse.ArgumentParser) -> None:
    terminal.configure_parser(parser, run, "nock devices --json", "0 even without a GPU")


def unavailable_reason(name: str) -> str | None:
    try:
        # Asking starts the device, which shows whether it is busy or lacks kernels.
        _ = nock.Device(name).properties
    except nock.Error as error:
        return str(error)
    return None


def properties_of(device: nock.Device) -> dict[str, Any]:
    note = {"note": ROCM_NOTE} if str(device).startswith("rocm") else {}
    try:
        return {"name": str(device), **device.properties, **note}
    except nock.Error as error:
        return {"name": str(device), "error": str(error), **note}


def run(options: argparse.Namespace) -> int:
    """List the devices that nock can use, and say why it cannot use the others."""
    devices = [properties_of(each) for each in nock.devices()]
    missing = {name: why for name in BACKENDS if (why := unavailable_reason(name))}
    if "vulkan" not in missing and nock.Device("vulkan") not in nock.devices():
        devices.append(properties_of(nock.Device("vulkan")) | {"note": "software, and no GPU"})
    if "rocm" in missing:
        missing["rocm"] += f" ({ROCM_NOTE})"
    if options.json:
        terminal.print_json(nock=nock.__version__, devices=devices, unavailable=missing)
        return terminal.OK
    for device in devices:
        print(device.pop("name"))
        for key, value in device.items():
            print(f"  {key.replace('_', ' ')}: {value}")
    for name, why in missing.items():
        print(f"{name}\n  {why}")
    return terminal.OK
