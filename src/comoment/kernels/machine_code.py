"""Keep kernels' machine code on disk, and load it with LLVM alone: 20 ms, where numba takes 400."""

import contextlib
import hashlib
import os
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
from llvmlite import binding

ENTRY = "comoment_kernel"
_FOLDER = Path(__file__).parent
_DIGEST_BYTES = 32
_engines: list[Any] = []  # An engine owns the memory of its code.


@cache
def processor() -> tuple[str, str]:
    """The name and features of the processor to compile for. numba's variables choose another."""
    if name := os.environ.get("NUMBA_CPU_NAME"):
        return name, os.environ.get("NUMBA_CPU_FEATURES", "")
    return binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten()


def target_machine() -> Any:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    name, features = processor()
    target = binding.Target.from_triple(binding.get_process_triple())
    return target.create_target_machine(name, features, opt=3, jit=True)


def address_of(identity: str, compile_it: Callable[[], bytes]) -> int:
    """Where the code with this identity starts in memory, compiled if no process has done so."""
    name = f"{hashlib.sha256(_surroundings() + identity.encode()).hexdigest()[:32]}.kernel"
    code = next(filter(None, (_read(folder / name) for folder in _folders())), None)
    if code is None:
        _keep(code := compile_it(), name)
    engine = binding.create_mcjit_compiler(binding.parse_assembly(""), target_machine())
    engine.add_object_file(binding.ObjectFileRef.from_data(code))
    engine.finalize_object()
    _engines.append(engine)
    return engine.get_function_address(ENTRY)


@cache
def _surroundings() -> bytes:
    sources = [path.read_bytes() for path in sorted(_FOLDER.glob("*.py"))]
    machine = binding.get_process_triple(), processor(), llvmlite.__version__
    return hashlib.sha256(b"".join(sources) + repr(machine).encode()).digest()


def _folders() -> Iterator[Path]:
    yield _FOLDER / "__pycache__"
    import platformdirs

    yield platformdirs.user_cache_path("comoment", appauthor=False)


def _read(path: Path) -> bytes | None:
    """None for a damaged file too, which LLVM would crash on."""
    try:
        content = path.read_bytes()
    except OSError:
        return None
    code = content[_DIGEST_BYTES:]
    return code if hashlib.sha256(code).digest() == content[:_DIGEST_BYTES] else None


def _keep(code: bytes, name: str) -> None:
    """With nowhere to write, each process compiles for itself."""
    from comoment.archive import replacing
    from comoment.errors import InputError

    for folder in _folders():
        with contextlib.suppress(OSError, InputError):
            folder.mkdir(parents=True, exist_ok=True)
            with replacing(folder / name) as file:
                file.write(hashlib.sha256(code).digest() + code)
            return
