"""numba kernels whose machine code is cached, and later loaded without numba.

Importing numba and reading its own cache takes most of a second, which every stage and every `predict` would pay.
A kernel takes C-contiguous arrays and floats, allocates nothing, and returns a float. It runs without the GIL.
"""

import ctypes
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numpy as np
from llvmlite import binding as llvm

from emofactor.errors import UserError
from emofactor.resources import user_cache
from emofactor.store.atomic import write_bytes
from emofactor.store.fingerprint import LENGTH, digest, fingerprint

Signature = tuple[tuple[str, int], ...]  # the dtype and the number of axes of each argument; 0 axes is a float
OPTIONS: dict[str, Any] = {"fastmath": True, "error_model": "numpy", "forceinline": True}
ENTRY = "emofactor_kernel"
_LOCK = threading.Lock()


class Kernel:
    def __init__(self, function: Callable[..., float]) -> None:
        self.function = function
        self._loaded: dict[Signature, tuple[Callable[..., float], object]] = {}

    def __call__(self, *arguments: Any) -> float:
        signature, flat = [], []
        for argument in arguments:
            if isinstance(argument, np.ndarray):
                signature.append((argument.dtype.char, argument.ndim))
                flat += [_address(argument), *argument.shape]
            else:
                signature.append(("d", 0))
                flat.append(argument)
        if (key := tuple(signature)) not in self._loaded:
            with _LOCK:
                self._loaded[key] = self._loaded.get(key) or self._load(key)
        return self._loaded[key][0](*flat)

    def _load(self, signature: Signature) -> tuple[Callable[..., float], object]:
        """The function, and the engine that owns its code."""
        processor = _processor()
        machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(**processor, opt=3, jit=True)
        sources = [digest(Path(path).read_bytes()) for path in (self.function.__code__.co_filename, __file__)]
        key = fingerprint(self.function.__name__, sources, signature, processor, machine.triple, llvmlite.__version__)
        path, cached = user_cache() / "kernels" / f"{key}.bin", b""
        with suppress(OSError):
            cached = path.read_bytes()
        if digest(code := cached[LENGTH:]).encode() != cached[:LENGTH]:
            code = machine.emit_object(_compile(self.function, signature, machine))
            with suppress(UserError):  # with nowhere to write, every process compiles
                write_bytes(path, digest(code).encode() + code)
        engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
        engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        engine.finalize_object()
        types = [[ctypes.c_void_p, *[ctypes.c_ssize_t] * axes] if axes else [ctypes.c_double] for _, axes in signature]
        prototype = ctypes.CFUNCTYPE(ctypes.c_double, *(kind for group in types for kind in group))
        return prototype(engine.get_function_address(ENTRY)), engine


def _address(array: np.ndarray) -> int:
    flags = array.flags
    if not flags.c_contiguous:
        raise ValueError("a kernel needs contiguous arrays")
    if flags.writeable and array.size:  # three times as quick
        return ctypes.addressof(ctypes.c_char.from_buffer(array))  # type: ignore[arg-type]
    return int(array.ctypes.data)


@cache
def _processor() -> dict[str, str]:
    """Asked once: a virtual machine is slow to say."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return {"cpu": llvm.get_host_cpu_name(), "features": llvm.get_host_cpu_features().flatten()}


def _compile(function: Callable[..., float], signature: Signature, machine: llvm.TargetMachine) -> llvm.ModuleRef:
    """A C function that takes each array as its address and its sizes."""
    import numba

    names, types, arguments = [], [], []
    for index, (dtype, axes) in enumerate(signature):
        sizes, kind = [f"size{index}_{axis}" for axis in range(axes)], numba.from_dtype(np.dtype(dtype))
        names += [f"value{index}", *sizes]
        types += [numba.types.CPointer(kind), *[numba.intp] * axes] if axes else [kind]
        arguments.append(f"carray(value{index}, ({', '.join(sizes)},))" if axes else f"value{index}")
    scope = {"carray": numba.carray, "kernel": numba.njit(function, **OPTIONS)}
    wrapper = eval(f"lambda {', '.join(names)}: kernel({', '.join(arguments)})", scope)
    compiled = numba.cfunc(numba.float64(*types), **OPTIONS)(wrapper)
    module = llvm.parse_assembly(compiled.inspect_llvm())
    module.get_function(compiled.native_name).name = ENTRY
    for other in module.functions:  # so that what the entry does not use, such as reference counting, is dropped
        if not other.is_declaration and other.name != ENTRY:
            other.linkage = "internal"
    passes = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(2))
    passes.getModulePassManager().run(module, passes)
    if runtime := [f.name for f in module.functions if f.is_declaration and f.name.startswith(("numba_", "NRT_"))]:
        raise TypeError(f"{function.__name__} allocates or can raise, and so needs {runtime[0]}")
    return module
