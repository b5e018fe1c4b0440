"""Figures of a packaged model that its card lacks: python benchmarks/general.py MODEL [PART ...]

The parts are detector, familiarity, joined, profile and adapt; by default all. They need the corpora of the general
recipe, and Debian's asterisk-moh-opsound-wav. Every figure is a mean over RAVDESS, ASED, nEMO and URDU, or of a sample
of them together.
"""

import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import av
import numpy as np
import soundfile

from emofactor import UserError, load_model
from emofactor.audio import RATE
from emofactor.audio.clean import resample
from emofactor.corpora import published
from emofactor.data.files import audio_files
from emofactor.data.load import load_windows
from emofactor.evaluation.transfer import FOUR
from emofactor.inference import adapting, evaluating
from emofactor.system import settings
from measure import corpus

CORPORA = ("ravdess", "ased", "nemo", "urdu")
MUSIC = Path("/usr/share/asterisk/moh")
THREADS = 2
HARD_CASES = 100  # of each kind
SPEAKERS = 6  # of each corpus, whose sentences are joined


@cache
def utterances(name):
    entry = settings.load().corpora[name].model_dump()
    return sorted(u for u in published.read(entry, corpus(name)).utterances if u.emotion in FOUR)


def by_speaker(name, emotion):
    found = defaultdict(list)
    for u in utterances(name):
        if u.emotion == emotion:
            found[u.speaker].append(u)
    return found


def samples(path):
    signal, rate = soundfile.read(path, dtype="float32", always_2d=True)
    return resample(signal.mean(axis=1), rate)


def sample_of_speech(count, rng, emotions=FOUR):
    chosen = [u for name in CORPORA for u in utterances(name) if u.emotion in emotions]
    return [np.concatenate(load_windows(chosen[row])) for row in rng.permutation(len(chosen))[:count]]


def predictions(model, signals):
    """None for each that is refused."""

    def predict(signal):
        try:
            return model.predict(signal, sample_rate=RATE)
        except UserError:
            return None

    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(predict, signals))


def detector(model):
    rng = np.random.default_rng(1)
    tunes = [samples(path) for path in sorted(MUSIC.glob("*.wav"))]

    def excerpt(signal, length):
        return signal[rng.integers(max(1, len(signal) - length)) :][:length]

    def music(length):
        return excerpt(tunes[rng.integers(len(tunes))][10 * RATE : -10 * RATE], length)

    def mixed(signal, other, snr_db):
        return signal + other * signal.std() / other.std() * 10 ** (-snr_db / 20)

    def word(signal):
        return excerpt(signal[RATE // 5 : -RATE // 5], int(rng.uniform(0.4, 0.9) * RATE))

    sad = sample_of_speech(HARD_CASES, rng, ["sad"])
    cases = {
        "soft: sad speech, 0 to 8 dB above noise": [mixed(x, rng.normal(size=len(x)), rng.uniform(0, 8)) for x in sad],
        "short: 0.4 to 0.9 s": [word(x) for x in sample_of_speech(HARD_CASES, rng)],
        "over music, at -3 to 8 dB": [
            mixed(x, music(len(x)), rng.uniform(-3, 8)) for x in sample_of_speech(HARD_CASES, rng)
        ],
        "not speech: sounds/": [samples(path) for path in audio_files(corpus("sounds"))],
        "not speech: 10 s of hold music": [music(10 * RATE) for _ in range(HARD_CASES // 4)],
    }
    light = load_model(Path(__file__).parents[1] / "tests/stored/v2/model-light.h5")  # it has only the detector
    for name, signals in cases.items():
        alone, both = (np.mean([own is not None for own in predictions(one, signals)]) for one in (light, model))
        print(f"{name}: {alone:.1%} of {len(signals)} scored by the detector alone, {both:.1%} with the second opinion")


def slowed_at_its_pitch(signal):
    graph = av.filter.Graph()
    source = graph.add_abuffer(format="flt", sample_rate=RATE, layout="mono")
    graph.link_nodes(
        source, graph.add("atempo", "0.577"), graph.add("atempo", "0.577"), graph.add("abuffersink")
    ).configure()
    frame = av.AudioFrame.from_ndarray(signal[None], "flt", "mono")
    frame.sample_rate = RATE
    graph.push(frame)
    graph.push(None)
    parts = []
    while True:
        try:
            parts.append(graph.pull().to_ndarray()[0])
        except av.EOFError:
            return np.concatenate(parts)


def familiarity(model):
    speech = sample_of_speech(15, np.random.default_rng(2))
    cases = {
        "speech": speech,
        "at a third of its speed": [resample(x, RATE // 3) for x in speech],
        "the same at its own pitch": list(map(slowed_at_its_pitch, speech)),
        "backwards": [x[::-1] for x in speech],
        "sneezes": [samples(path) for path in audio_files(corpus("sounds") / "esc10/person-sneeze")],
    }
    for name, signals in cases.items():
        found = [own.familiarity for own in predictions(model, signals) if own]
        print(f"{name}: familiarity {np.mean(found):.2f}, over the {len(found)} of {len(signals)} that are scored")


def joined(model):
    pauses = {
        "no pause": np.zeros(0),
        "half a second of silence": np.zeros(RATE // 2),
        "half a second of faint noise": np.random.default_rng(3).normal(0, 1e-4, RATE // 2),
    }
    for kind, pause in pauses.items():
        changes = defaultdict(list)
        agreements = []
        for name in CORPORA:
            for own in [own for own in by_speaker(name, "neutral").values() if len(own) >= 4][:SPEAKERS]:
                parts = [samples(u.path) for u in own[:4]]
                whole = np.concatenate([np.r_[part, pause] for part in parts])
                *alone, together = predictions(model, [*parts, whole])
                each = np.mean([one.probabilities["neutral"] for one in alone if one])
                changes[name].append(together.probabilities["neutral"] - each)
                agreements.append(together.emotion in [row.emotion for row in model.timeline(whole, sample_rate=RATE)])
        means = {name: round(float(np.mean(own)), 3) for name, own in changes.items()}
        print(f"four neutral sentences joined with {kind}: P(neutral) changes by {np.mean(list(means.values())):+.3f}")
        print(f"  {means}; predict's label is on a row of the timeline in {sum(agreements)} of {len(agreements)}")


def profile(model):
    figures = []
    for name in CORPORA[:-1]:  # URDU's speakers have one emotion each
        correct = defaultdict(list)
        for speaker, neutral in by_speaker(name, "neutral").items():
            if len(neutral) > 3:
                enrolled = model.enroll(neutral[:3])
                tested = [u for u in utterances(name) if u.speaker == speaker and u not in neutral[:3]]
                for result in evaluating.scored(model, tested, THREADS):
                    for side in result.sides:
                        found = [model.decider(given).of_side(side) for given in (None, enrolled)]
                        best = [max(FOUR, key=lambda name, p=p: p[model.emotions.index(name)]) for p in found]
                        correct[result.utterance.emotion].append([own == result.utterance.emotion for own in best])
        figures.append(np.mean([np.mean(own, axis=0) for own in correct.values()], axis=0))
    before, after = 100 * np.mean(figures, axis=0)
    print(f"a profile of three recordings, without URDU: mean recall {before:.1f} -> {after:.1f}")


def adapt(model):
    """Half of the speakers adapt the model, and the other half test it."""
    figures = defaultdict(list)
    for name in CORPORA:
        rng = np.random.default_rng(4)
        names = sorted({u.speaker for u in utterances(name)}, key=lambda name: (first_emotion(name), name))[::2]
        test = [u for u in utterances(name) if u.speaker not in names]
        pool = [u for u in utterances(name) if u.speaker in names]
        own = {
            emotion: [pool[row] for row in rng.permutation(len(pool)) if pool[row].emotion == emotion]
            for emotion in FOUR
        }
        everyday = own["neutral"] + [u for e in FOUR if e != "neutral" for u in own[e][: len(own["neutral"]) // 12]]
        answers = evaluating.answers_of(model, evaluating.scored(model, own["neutral"], THREADS), adaptive=False)
        missed = answers.probabilities.argmax(axis=1) != model.emotions.index("neutral")
        cases = {
            "no labels, all emotions": [u._replace(emotion="") for u in pool],
            "no labels, 80% neutral": [u._replace(emotion="") for u in everyday],
            "5 labels a class": [u for emotion in FOUR for u in own[emotion][:5]],
            "false alarms marked neutral": [u for u, is_alarm in zip(own["neutral"], missed, strict=True) if is_alarm],
        }
        before = recalls(model, test)
        for case, recordings in cases.items():
            try:
                figures[case].append([*before, *recalls(adapted(model, recordings), test)])
            except UserError as error:
                print(f"{name}, {case}: not adapted: {error}")
                figures[case].append([*before, *before])
    for case, rows in figures.items():
        mean, neutral, mean_after, neutral_after = np.mean(rows, axis=0)
        print(
            f"{case}: mean recall {mean:.1f} -> {mean_after:.1f}, neutral recall {neutral:.1f} -> {neutral_after:.1f}"
        )


def first_emotion(speaker):
    """Sorting by it spreads URDU's emotions over both halves."""
    return min(u.emotion for name in CORPORA for u in utterances(name) if u.speaker == speaker)


def adapted(model, recordings):
    with tempfile.TemporaryDirectory() as folder:
        adapting.save(model, adapting.adapt(model, recordings, THREADS), Path(folder, "adapted.h5"))
        return load_model(Path(folder, "adapted.h5"))


def recalls(model, test):
    figures = evaluating.answers_of(model, evaluating.scored(model, test, THREADS), adaptive=False).figures()
    return figures["uar_four"], figures["recall"]["neutral"]


if __name__ == "__main__":
    parts = {part.__name__: part for part in (detector, familiarity, joined, profile, adapt)}
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(parts):
        sys.exit(__doc__)
    for chosen in sys.argv[2:] or parts:
        parts[chosen](load_model(sys.argv[1]))
