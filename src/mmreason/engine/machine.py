"""What this machine is, and the settings that suit it."""

import ctypes
import os
import platform
import subprocess
import sys
from pathlib import Path
from typing import Any

import torch


def best_precision(accelerator: str, small_products: bool = False) -> str:
    """bfloat16 only where the hardware has it: emulated, it is far slower than float32."""
    if accelerator != "cpu" and torch.cuda.is_available():
        return "bf16-mixed" if torch.cuda.is_bf16_supported(including_emulation=False) else "32-true"
    on_cpu = accelerator == "cpu" or not torch.backends.mps.is_available()
    return "bf16-mixed" if on_cpu and not small_products and torch.cpu._is_avx512_bf16_supported() else "32-true"


def keep_freed_memory() -> None:
    """glibc hands each large tensor back to the kernel, and faulting it in again can take half of a training step."""
    # oneDNN keeps a kernel for each shape, and batches seldom repeat one. Its usual 1,024 cut the heap into scraps.
    for name in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(name, "128")
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_max = -1, -4
        ctypes.CDLL(None).mallopt(mmap_max, 0)
        ctypes.CDLL(None).mallopt(trim_threshold, 2**31 - 1)


def release_freed_memory() -> None:
    """Batches of many shapes leave ever more holes in the kept memory, so now and then it all goes back."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def describe_machine(device: torch.device) -> dict[str, Any]:
    cpu_info = Path("/proc/cpuinfo")
    models = [line for line in cpu_info.read_text().splitlines() if "model name" in line] if cpu_info.exists() else []
    return {
        "cpu": models[0].partition(":")[2].strip() if models else platform.processor(),
        "instructions": torch.backends.cpu.get_cpu_capability(),
        "cores": os.cpu_count(),
        "threads": torch.get_num_threads(),
        "device": torch.cuda.get_device_name(device) if device.type == "cuda" else device.type,
        "python": platform.python_version(),
        "torch": str(torch.__version__),
    }


def peak_memory_gb() -> float | None:
    if sys.platform == "win32":
        return None
    import resource

    return round(
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024), 2
    )


def source_commit() -> str | None:
    """The commit of mmreason itself, when it runs from a checkout."""
    root = Path(__file__).parents[3]
    if not (root / ".git").exists():
        return None
    try:
        described = subprocess.run(["git", "describe", "--always", "--dirty"], cwd=root, capture_output=True, text=True)
    except OSError:
        return None
    return described.stdout.strip() or None
