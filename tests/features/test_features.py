import numpy as np
import pytest
import python_speech_features as psf
import soundfile
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from emofactor.corpora.demo import speak
from emofactor.data.utterance import Utterance
from emofactor.features import cepstra, functionals, pitch, spectra
from emofactor.system import settings
from emofactor.util.cache import Cache

FEATURES = settings.load().features
SIGNAL = speak(1, "happy", 0).astype(np.float32)


def reference_mfcc(signal, config):
    options = {"numcep": config["cepstra"] + 1, "nfilt": config["filters"], "ceplifter": 0, "winfunc": np.hamming}
    return psf.mfcc(signal.astype(float), 16000, config["window_ms"] / 1000, preemph=config["preemphasis"], **options)


@pytest.mark.parametrize("name", ["sdc67", "sdc112"])
@pytest.mark.parametrize("length", [300, 400, 401, 560, len(SIGNAL)])
def test_cepstra_equal_python_speech_features(name, length):
    statics, energy = cepstra.cepstra(SIGNAL[-length:], FEATURES[name])
    assert_allclose(
        np.column_stack([energy, statics]), reference_mfcc(SIGNAL[-length:], dict(FEATURES[name])), atol=2e-3
    )


@pytest.mark.parametrize(
    ("name", "width", "shifts"), [("sdc67", 67, range(-6, 7, 3)), ("sdc112", 112, range(0, 30, 3))]
)
def test_shifted_deltas_are_deltas_at_later_and_earlier_frames(name, width, shifts):
    ours = cepstra.features(SIGNAL, FEATURES[name])
    deltas = psf.delta(reference_mfcc(SIGNAL, dict(FEATURES[name]))[:, 1:11], FEATURES[name].delta_window)
    inner = np.arange(10, len(ours) - 30)
    assert ours.shape[1] == width
    assert_allclose(ours[inner, -10 * len(shifts) :], np.hstack([deltas[inner + shift] for shift in shifts]), atol=2e-3)


@hypothesis_settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(1, 6000), st.integers(160, 512), st.sampled_from([0.0, 0.97]))
def test_power_spectra_of_any_length_and_window_equal_those_in_float64(length, width, preemphasis):
    signal = np.random.default_rng(length).standard_normal(length).astype(np.float32)
    frames = psf.sigproc.framesig(psf.sigproc.preemphasis(signal.astype(float), preemphasis), width, 160, np.hamming)
    expected = psf.sigproc.powspec(frames, 512)
    assert_allclose(spectra.powers(signal, width, preemphasis).T, expected, atol=2e-6 * expected.max())


def test_the_mel_bank_is_that_of_python_speech_features():
    for filters in range(4, 65):
        assert_allclose(spectra.mel_bank(filters)[:-1], psf.get_filterbanks(filters, 512, 16000), atol=1e-6)


def test_leaky_mean_follows_its_recursion():
    values = np.random.default_rng(0).normal(-5, 3, 1700)
    state, expected = values[:500].mean(), []
    for value in values:
        expected.append(state := state + (value - state) / 500)
    assert_allclose(cepstra.leaky_mean(values, 500), expected)


@pytest.mark.parametrize("hertz", [75, 130, 310, 520])
def test_pitch_of_a_harmonic_tone_then_noise(hertz):
    time = np.arange(8000) / 16000
    tone = sum(np.sin(2 * np.pi * hertz * k * time) / k for k in range(1, 7))
    found, periodicity = pitch.track(
        np.r_[tone, 0.3 * np.random.default_rng(0).standard_normal(8000)].astype(np.float32), 98
    )
    assert_allclose(found[5:44], hertz, rtol=0.01)
    assert not found[55:].any()
    assert periodicity[5:44].min() > 0.8 > periodicity[55:].max()


def test_functionals_are_finite_for_noise_and_the_shortest_input():
    noise = np.random.default_rng(0).normal(0, 0.05, 16000).astype(np.float32)
    vectors = np.array([functionals.functionals(signal) for signal in (SIGNAL, noise, SIGNAL[2000:5200])])
    assert np.isfinite(vectors).all()


def test_mean_normalisation_centres_the_cepstra_and_leaves_the_rest():
    plain = FEATURES["sdc67"]
    frames, centred = (cepstra.features(SIGNAL, plain.model_copy(update={"mean_normalisation": on})) for on in (0, 1))
    assert_allclose(centred[:, :16], frames[:, :16] - frames[:, :16].mean(axis=0), atol=1e-4)
    assert_allclose(centred[:, 16:], frames[:, 16:])


def test_uncut_features_keep_the_pauses(tmp_path):
    hiss = 1e-4 * np.random.default_rng(0).standard_normal(32_000)
    soundfile.write(tmp_path / "a.wav", np.r_[hiss, SIGNAL], 16_000, "FLOAT")
    utterances, cache = [Utterance("a", str(tmp_path / "a.wav"), "")], Cache()
    cut, uncut = (
        len(FEATURES["sdc67"].model_copy(update={"uncut": on}).of_utterances(utterances, 0, cache)[0]) for on in (0, 1)
    )
    assert uncut == pytest.approx(200 + len(SIGNAL) / 160, abs=5) and cut < uncut - 150
