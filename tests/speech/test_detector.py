"""What `predict` takes for speech, on real speech and real sounds, with a model of format 1."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import soundfile
import soxr
from numpy.testing import assert_allclose

import emofactor as package
from emofactor import UserError, load_model
from emofactor.audio.degrade import degrade
from emofactor.inference.embedding import ChannelsError, NoSpeechError, embedded_speech
from emofactor.inference.recording import opened
from emofactor.speech import segmentation
from emofactor.speech.cutting import windows
from helpers import REAL, STORED, emofactor, needs_corpora

pytestmark = needs_corpora("emodb")
RATE = 16_000
MODEL = STORED / "v1" / "model-light.h5"
TIME, RNG = np.arange(3 * RATE) / RATE, np.random.default_rng(0)


def files(corpus):
    found = (REAL["emodb"].parent / corpus).rglob("*")
    return sorted(path for path in found if path.suffix in (".wav", ".flac", ".opus", ".ogg"))


SYSTEM = load_model(STORED / "v2/model-light.h5").system  # it has no second opinion


def read(path):
    samples, rate = soundfile.read(path, dtype="float32", always_2d=True)
    return soxr.resample(samples.mean(axis=1), rate, RATE)


def clip(name):
    return read(REAL["emodb"] / "wav" / f"{name}.wav")


def times_scored(signal):
    try:
        with opened(signal, RATE) as audio:
            return np.concatenate([found.speech.times for found in embedded_speech(SYSTEM, audio, windows)])
    except NoSpeechError:
        return np.zeros(0)


def share_scored(signals):
    return np.mean([len(times_scored(signal)) > 0 for signal in signals])


def test_emotional_speech_is_scored():
    corpora = map(files, ["emodb", "ravdess", "cremad", "banglaser", "ased", "turev", "urdu", "emotiontts"])
    assert share_scored(read(path) for paths in corpora for path in paths[:: len(paths) // 15]) >= 0.98


@pytest.mark.parametrize("condition", ["phone", "noise"])
def test_degraded_speech_is_scored(condition):
    assert share_scored(degrade(read(path), condition, RNG) for path in files("emodb")[::40]) == 1


def test_sounds_and_music_are_not_scored():
    assert share_scored(map(read, files("sounds/esc10")[::4])) <= 0.2
    music = [read(path) for path in files("sounds/music")]
    tens = [tune[at : at + 10 * RATE] for tune in music for at in range(0, len(tune) - 10 * RATE, 10 * RATE)]
    assert share_scored(tens) <= 0.2


STEADY = {
    "white": RNG.standard_normal(len(TIME)),
    "brown": np.cumsum(RNG.standard_normal(len(TIME))),
    "hum": sum(np.sin(2 * np.pi * 50 * k * TIME) / k for k in range(1, 12)),
    "fade-in": RNG.standard_normal(len(TIME)) * np.minimum(TIME, 1),
    "step": RNG.standard_normal(len(TIME)) * np.where(TIME < 2, 1, 0.3),
    "ringing": (np.sin(2 * np.pi * 440 * TIME) + np.sin(2 * np.pi * 480 * TIME)) * (TIME % 1.5 < 0.8)
    + 0.03 * RNG.standard_normal(len(TIME)),
    "beeps": np.sin(2 * np.pi * 425 * TIME) * (TIME % 1 < 0.5) + 1e-3 * RNG.standard_normal(len(TIME)),
}


@pytest.mark.parametrize("name", STEADY)
def test_noise_and_tones_get_no_emotion_and_no_profile(name):
    model = package.load_model(MODEL)
    for score in (model.predict, model.timeline, lambda signal, **rate: model.enroll([signal], **rate)):
        with pytest.raises(UserError, match="no speech"):
            score(STEADY[name], sample_rate=RATE)


def test_music_between_turns_is_left_out():
    first, second, music = clip("09a05Nb"), clip("09b03Wb"), max(map(read, files("sounds/music")), key=len)
    hold = music[5 * RATE : 35 * RATE] * first.std() / music.std()
    times = times_scored(np.r_[first, hold, second])
    in_music = (times > len(first) / RATE) & (times < len(first) / RATE + 30)
    assert in_music.sum() / 100 < 1
    assert (~in_music).sum() / 100 > 0.9 * (len(first) + len(second)) / RATE


@pytest.mark.parametrize("seconds", [0.25, 0.4, 0.6])
def test_a_short_word_is_scored_or_too_short(seconds):
    model, refusals = package.load_model(MODEL), []
    for signal in map(read, files("emodb")[::60]):
        word = signal[max(0, np.abs(signal[:-RATE]).argmax() - 1600) :][: round(seconds * RATE)]
        for padding in (0, RATE):
            try:
                model.predict(np.pad(word, padding), sample_rate=RATE)
            except UserError as error:
                refusals.append(str(error))
    assert all("too short" in refusal for refusal in refusals), refusals


def test_each_side_of_a_real_call_is_scored_apart():
    model, call = package.load_model(MODEL), REAL["emodb"].parent / "talk" / "bank-call.flac"
    with pytest.raises(ChannelsError, match="--channel"):
        model.predict(call)
    assert list(model.predict_channels(call)) == [1, 2]


def test_music_on_the_other_channel_is_no_second_person():
    model, speech, music = package.load_model(MODEL), clip("09a05Nb"), max(map(read, files("sounds/music")), key=len)
    found = model.predict_channels(np.c_[music[5 * RATE :][: len(speech)], speech], sample_rate=RATE)
    assert found == {None: model.predict(speech, sample_rate=RATE)}


def test_the_network_marks_a_change_of_speaker_on_any_thread():
    man, woman = clip("03a05Nd"), clip("08a02Na")
    with ThreadPoolExecutor(3) as threads:
        found, *others = threads.map(segmentation.segment, [np.r_[man, woman]] * 3)
    assert all(np.array_equal(found.classes, other.classes) for other in others)
    assert_allclose(found.speakers.sum(axis=1), found.speech + found.overlap, atol=1e-4)
    before = found.centres < len(man)
    assert found.speakers[before].sum(axis=0).argmax() != found.speakers[~before].sum(axis=0).argmax()


def test_fetch_fills_a_folder_that_serves_without_a_network(tmp_path, monkeypatch):
    from click.testing import CliRunner

    from emofactor.commands.fetch import fetch
    from emofactor.util.resources import weights_folder

    audio, folder = REAL["emodb"] / "wav" / "09a05Nb.wav", tmp_path / "weights"
    offline = {"EMOFACTOR_WEIGHTS": str(folder), "HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "empty")}
    assert "emofactor fetch" in emofactor("predict", MODEL, audio, env=offline, ok=False).stderr
    monkeypatch.setenv("EMOFACTOR_WEIGHTS", str(tmp_path / "elsewhere"))
    monkeypatch.setattr("emofactor.features.encoder_weights.fetch", lambda _: weights_folder() / "encoder")  # large
    printed = CliRunner().invoke(fetch, [str(folder)], catch_exceptions=False).output
    assert f"EMOFACTOR_WEIGHTS={folder}" in printed
    assert str(folder / "encoder") in printed
    emofactor("predict", MODEL, audio, env=offline)
    (folder / segmentation.FOLDER / segmentation.FILE).write_bytes(b"cut short")
    assert "damaged" in emofactor("predict", MODEL, audio, env=offline, ok=False).stderr
