"""Running a pretrained network's ONNX file on onnxruntime."""

from pathlib import Path
from typing import Any

from emofactor.util.errors import UserError

CPU = "CPUExecutionProvider"
CUDA = "CUDAExecutionProvider"
FATAL_ONLY = 4  # onnxruntime's log level; its errors are also raised


def has_cuda() -> bool:
    import onnxruntime

    return CUDA in onnxruntime.get_available_providers()


def open_session(path: Path, *, cuda: bool = False, plan_memory: bool = True) -> Any:
    """A session that computes on the calling thread. Several threads may use it at once.

    `plan_memory` keeps a plan for each shape of input, so it suits only inputs of few shapes.
    """
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.inter_op_num_threads = 1
    options.enable_mem_pattern = plan_memory
    options.log_severity_level = FATAL_ONLY
    try:
        return onnxruntime.InferenceSession(path, options, [CUDA, CPU] if cuda else [CPU])
    except Exception as error:  # onnxruntime's errors share no other base
        raise UserError(f"the network {path} cannot be loaded; remove it, and it is fetched again: {error}") from error
