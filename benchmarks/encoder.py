"""Our encoders against the same networks in other libraries: encoder.py [whisper|w2v-bert] [--seconds S]

Whisper races transformers and CTranslate2. w2v-BERT races transformers in float32, in bfloat16 and in dynamic 8 bits.
Each has one thread and our depth, and gets the same unpadded speech. They take turns, so a noisy host slows all alike.
"""

import argparse
import copy
import json
import math
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from functools import cache, partial
from itertools import accumulate
from pathlib import Path

import numpy as np
import onnx
import soundfile
import torch
import transformers

from emofactor.audio import RATE
from emofactor.corpora import emodb
from emofactor.data.load import load_windows, windows_in
from emofactor.features.encoder_source import LARGE, SMALL, layers_at, local_folder
from emofactor.features.encoder_weights import fetch
from emofactor.features.w2v_bert import stacked_log_mel
from emofactor.features.whisper import log_mel
from emofactor.util.arrays import Array
from inference import write_call
from measure import CONFIG, OUT, corpus, sgemm_gigaflops

OURS = CONFIG.features["encoder"].pinned()
OURS_LARGE = CONFIG.features["w2v-bert"].pinned()

Runners = dict[str, Callable[[Array], object]]
Cases = dict[str, list[Array]]
Ratios = dict[str, dict[str, float]]  # by case, then by rival


def whisper_contenders(folder: Path) -> tuple[Runners, transformers.WhisperConfig]:
    import ctranslate2

    source = {"pretrained_model_name_or_path": OURS.model, "revision": OURS.revision}
    layers = round(OURS.depth * transformers.AutoConfig.from_pretrained(**source).encoder_layers)
    model = transformers.WhisperForConditionalGeneration.from_pretrained(**source, encoder_layers=layers).eval()
    model.save_pretrained(folder / "cut")
    transformers.AutoTokenizer.from_pretrained(**source).save_pretrained(folder / "cut")
    ctranslate2.converters.TransformersConverter(str(folder / "cut")).convert(str(folder / "ct2"), quantization="int8")
    converted = ctranslate2.models.Whisper(str(folder / "ct2"), compute_type="int8", intra_threads=1)
    network, bands = model.model.encoder, model.config.num_mel_bins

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
    graph = onnx.load(fetch(SMALL)).graph
    factors = {node.input[1] for node in graph.node if "MatMul" in node.op_type or node.op_type == "Conv"}
    return sum(math.prod(array.dims) for array in graph.initializer if array.name in factors)


def operations(config: transformers.WhisperConfig, samples: int) -> float:
    """In the network's matrix products, counting a multiplication and an addition as two."""
    frames, units = samples / 320, config.d_model
    attention = config.encoder_layers * 2 * frames * units
    return 2 * frames * (weights() + 3 * config.num_mel_bins * units + attention)  # the first convolution runs twice


def w2v_bert_contenders() -> Runners:
    """Each gives the mean and the deviation of each layer, from our spectrogram."""
    folder = local_folder(LARGE.model, LARGE.revision)
    layers = layers_at(LARGE.depth, transformers.AutoConfig.from_pretrained(folder).num_hidden_layers)
    model = transformers.AutoModel.from_pretrained(folder, num_hidden_layers=layers, dtype=torch.float32).eval()
    width = model.config.feature_projection_input_dim

    @torch.inference_mode()
    def run(network: torch.nn.Module, dtype: torch.dtype, signal: Array) -> Array:
        rows = torch.from_numpy(stacked_log_mel(signal, width).T[None]).to(dtype)
        hidden = torch.cat(network(rows, output_hidden_states=True).hidden_states).float()  # (layer, frame, unit)
        frames = torch.nn.functional.layer_norm(hidden, hidden.shape[-1:])
        return torch.stack([frames.mean(1), frames.std(1, correction=0)], 1).numpy().ravel()

    quantised = torch.ao.quantization.quantize_dynamic(model, {torch.nn.Linear}, torch.qint8)
    return {
        "ours": lambda signal: OURS_LARGE.extract([signal])[0],
        "float32": partial(run, model, torch.float32),
        "bfloat16": partial(run, copy.deepcopy(model).bfloat16(), torch.bfloat16),
        "int8": partial(run, quantised, torch.float32),
    }


def speech(folder: Path, seconds: float) -> Cases:
    """Every fifth recording of EMO-DB, and the windows of a call. Each case ends once it has `seconds` of speech."""
    recordings = emodb.read(corpus("emodb")).utterances
    write_call(folder / "call.wav", [u.path for u in recordings], seconds / 3600)
    short = [window for u in recordings[::5] for window in load_windows(u, 0)]
    starts = accumulate(map(len, short), initial=0)
    return {
        "short_clips": [window for window, start in zip(short, starts, strict=False) if start < seconds * RATE],
        "long_call": windows_in(*soundfile.read(folder / "call.wav", dtype="float32", always_2d=True)),
    }


def race(runners: Runners, case: str, signals: list[Array]) -> tuple[float, dict[str, float]]:
    """Our seconds, and how many times as long each rival takes."""
    spent = Counter[str]()
    for signal in signals:
        for name, run in runners.items():
            started = time.perf_counter()
            run(signal)
            spent[name] += time.perf_counter() - started
    seconds = sum(map(len, signals)) / RATE
    leads = {name: round(taken / spent["ours"], 2) for name, taken in spent.items() if name != "ours"}
    speeds = ", ".join(f"{name} {seconds / taken:.1f}" for name, taken in spent.items())
    print(f"{case}, {seconds:.0f} s of speech. Times real time: {speeds}. Our lead: {leads}", flush=True)
    return spent["ours"], leads


def race_whisper(folder: Path, cases: Cases) -> Ratios:
    runners, config = whisper_contenders(folder)
    for run in runners.values():
        run(cases["short_clips"][0])
    ratios = {}
    peak = sgemm_gigaflops()
    for case, signals in cases.items():
        spent, ratios[case] = race(runners, case, signals)
        rate = sum(operations(config, len(signal)) for signal in signals) / spent / 1e9
        print(f"  ours does {rate:.0f} GOP/s, {rate / peak:.0%} of sgemm's {peak:.0f} GFLOP/s", flush=True)
    return ratios


def race_w2v_bert(cases: Cases) -> Ratios:
    runners = w2v_bert_contenders()
    vectors = {name: np.asarray(run(cases["short_clips"][0])) for name, run in runners.items()}  # this warms them up
    exact = vectors.pop("float32")
    errors = {name: np.linalg.norm(vector - exact) / np.linalg.norm(exact) for name, vector in vectors.items()}
    print("Distance from float32, on one recording:", ", ".join(f"{name} {e:.1%}" for name, e in errors.items()))
    ratios = {}
    for case, signals in cases.items():
        _, leads = race(runners, case, signals)
        fastest = min(leads, key=leads.__getitem__)
        print(f"  against transformers' fastest setting, {fastest}: {leads[fastest]}", flush=True)
        ratios[case] = leads | {"fastest": leads[fastest]}
    return ratios


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("network", nargs="?", choices=["whisper", "w2v-bert"], default="whisper")
    parser.add_argument("--seconds", type=float, help="of speech in each case; by default 3600, or 300 for w2v-bert")
    options = parser.parse_args()
    torch.set_num_threads(1)
    transformers.logging.set_verbosity_error()
    OUT.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=OUT) as scratch:
        folder = Path(scratch)
        if options.network == "whisper":
            name, ratios = "encoder.json", race_whisper(folder, speech(folder, options.seconds or 3600))
        else:
            name, ratios = "w2v-bert.json", race_w2v_bert(speech(folder, options.seconds or 300))
    (OUT / name).write_text(json.dumps(ratios, indent=1) + "\n")


if __name__ == "__main__":
    main()
