"""Running a pretrained network's ONNX file on onnxruntime."""

from contextlib import redirect_stdout
from functools import cache
from io import StringIO
from pathlib import Path
from typing import Any

from emofactor.util.errors import UserError

CPU = "CPUExecutionProvider"
CUDA = "CUDAExecutionProvider"
FATAL_ONLY = 4  # onnxruntime's log level; its errors are also raised


@cache
def has_cuda() -> bool:
    """Whether a network really runs on a GPU. onnxruntime-gpu lists CUDA even without a card, a driver or cuDNN."""
    import numpy as np
    import onnxruntime

    if CUDA not in onnxruntime.get_available_providers():
        return False
    onnxruntime.set_default_logger_severity(FATAL_ONLY)
    try:
        with redirect_stdout(StringIO()):  # where onnxruntime says that it falls back to the CPU
            session = onnxruntime.InferenceSession(_one_convolution(), providers=[CUDA])
            session.run(None, {"signal": np.ones((1, 1, 1), np.float32)})
    except Exception:  # onnxruntime's errors share no other base
        return False
    return CUDA in session.get_providers()


def _one_convolution() -> bytes:
    from onnx import parser

    return parser.parse_model(
        """<ir_version: 8, opset_import: ["" : 17]>
        probe (float[1, 1, 1] signal) => (float[1, 1, 1] result) { result = Conv(signal, signal) }"""
    ).SerializeToString()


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
