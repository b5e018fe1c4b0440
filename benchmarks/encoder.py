"""Our encoder against the same Whisper in transformers and in CTranslate2: encoder.py [HOURS of the call].

Each has one thread and our depth, and gets the same unpadded speech. They take turns, so a noisy host slows all alike.
"""

import json
import math
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from functools import cache
from pathlib import Path

import ctranslate2
import numpy as np
import onnx
import soundfile
import torch
import transformers

from emofactor.audio import RATE
from emofactor.corpora import emodb
from emofactor.data.load import load_windows, windows_in
from emofactor.features.encoder_weights import fetch
from emofactor.features.whisper import log_mel
from emofactor.util.arrays import Array
from inference import write_call
from measure import CONFIG, OUT, corpus, sgemm_gigaflops

OURS = CONFIG.features["encoder"].pinned()


def contenders(folder: Path) -> tuple[dict[str, Callable[[Array], object]], transformers.WhisperConfig]:
    source = {"pretrained_model_name_or_path": OURS.model, "revision": OURS.revision}
    layers = round(OURS.depth * transformers.AutoConfig.from_pretrained(**source).encoder_layers)
    model = transformers.WhisperForConditionalGeneration.from_pretrained(**source, encoder_layers=layers).eval()
    model.save_pretrained(folder / "cut")
    transformers.AutoTokenizer.from_pretrained(**source).save_pretrained(folder / "cut")
    ctranslate2.converters.TransformersConverter(str(folder / "cut")).convert(str(folder / "ct2"), quantization="int8")
    converted = ctranslate2.models.Whisper(str(folder / "ct2"), compute_type="int8", intra_threads=1)
    network, bands = model.model.encoder, model.config.num_mel_bins
    torch.set_num_threads(1)

    @torch.inference_mode()
    def in_transformers(signal: Array) -> object:
        """Its own forward insists on 30 s, which would cost it ten times as much on a short clip."""
        frames = torch.from_numpy(log_mel(signal, bands)[None])
        for convolution in (network.conv1, network.conv2):
            frames = torch.nn.functional.gelu(convolution(frames))
        hidden = frames.mT + network.embed_positions.weight[: frames.shape[2]]
        for layer in network.layers:
            hidden = layer(hidden, None)
        return hidden

    def in_ctranslate2(signal: Array) -> object:
        return converted.encode(ctranslate2.StorageView.from_array(np.ascontiguousarray(log_mel(signal, bands)[None])))

    rivals = {"transformers": in_transformers, "ctranslate2": in_ctranslate2}
    return {"ours": lambda signal: OURS.extract([signal])} | rivals, model.config


@cache
def weights() -> int:
    """In our graph's matrices and kernels, which lack the twin neurons. Positions are only added."""
    graph = onnx.load(fetch(OURS.model, OURS.revision, OURS.depth)).graph
    factors = {node.input[1] for node in graph.node if "MatMul" in node.op_type or node.op_type == "Conv"}
    return sum(math.prod(array.dims) for array in graph.initializer if array.name in factors)


def operations(config: transformers.WhisperConfig, samples: int) -> float:
    """In the network's matrix products, counting a multiplication and an addition as two."""
    frames, units = samples / 320, config.d_model
    attention = config.encoder_layers * 2 * frames * units
    return 2 * frames * (weights() + 3 * config.num_mel_bins * units + attention)  # the first convolution runs twice


def main(folder: Path, hours: float) -> None:
    (runners, config), clips = contenders(folder), emodb.read(corpus("emodb")).utterances
    write_call(folder / "call.wav", [u.path for u in clips], hours)
    cases = {
        "short_clips": [piece for u in clips[::5] for piece in load_windows(u, 0)],
        "long_call": windows_in(*soundfile.read(folder / "call.wav", dtype="float32", always_2d=True)),
    }
    for run in runners.values():
        run(cases["short_clips"][0])
    ratios, peak = {}, sgemm_gigaflops()
    for case, signals in cases.items():
        spent = Counter[str]()
        for signal in signals:
            for name, run in runners.items():
                started = time.perf_counter()
                run(signal)
                spent[name] += time.perf_counter() - started
        speech, rate = sum(map(len, signals)) / RATE, sum(operations(config, len(s)) for s in signals) / spent["ours"]
        ratios[case] = {name: round(seconds / spent["ours"], 2) for name, seconds in spent.items() if name != "ours"}
        speeds = ", ".join(f"{name} {speech / seconds:.1f}" for name, seconds in spent.items())
        print(f"{case}, {speech:.0f} s of speech. Times real time: {speeds}. Our lead: {ratios[case]}")
        print(f"  ours does {rate / 1e9:.0f} GOP/s, {rate / 1e9 / peak:.0%} of sgemm's {peak:.0f} GFLOP/s", flush=True)
    (OUT / "encoder.json").write_text(json.dumps(ratios, indent=1) + "\n")


if __name__ == "__main__":
    OUT.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=OUT) as scratch:
        main(Path(scratch), float(sys.argv[1]) if sys.argv[1:] else 1.0)
