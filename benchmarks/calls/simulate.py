"""Seeded phone calls between clients (acted emotional speech) and carers (read speech), with what is true of them."""

import csv
import datetime
import json
from collections import defaultdict
from functools import cache
from itertools import groupby

import numpy as np
import soundfile
from scipy.signal import butter, lfilter, sosfilt

from emofactor.audio.clean import resample
from emofactor.data.audio import open_audio

RATE = 8_000
ORDINARY, DISTRESSED = ("neutral", "calm"), ("angry", "fearful", "sad")
FIRST_MONDAY = datetime.date(2026, 3, 2)
CARERS, TURNS = 4, 7  # so many turns take about a minute
MINUTES = (1, 1, 10, 2, 1, 4, 1)  # of the calls, in turn
DISTRESS_SHARE, MUSIC_SHARE, TELEVISION_SHARE = 0.4, 0.3, 0.3
TELEVISION_DB, NOISE_DB, MAX_EFFORT_DB = -15, -40, 10
BAND = butter(4, (300, 3_400), "bandpass", fs=RATE, output="sos")


@cache
def clip(utterance):
    """Without the silence at its ends, at a level of 1; and the level that it had, in dB."""
    with open_audio(utterance) as audio:
        samples, rate = audio.samples, audio.stream.rate
    signal = resample(samples.mean(axis=1), rate, RATE)
    levels = signal[: len(signal) // 80 * 80].reshape(-1, 80).std(axis=1)
    loud = np.flatnonzero(levels > levels.max() / 20)
    signal = signal[max(0, loud[0] - 3) * 80 : (loud[-1] + 5) * 80]
    return signal / signal.std(), 20 * np.log10(signal.std())


def excerpt(signal, seconds, rng):
    size = min(len(signal), int(seconds * RATE))
    part = signal[rng.integers(len(signal) - size + 1) :][:size]
    return part * np.minimum(1, np.minimum(np.arange(size), np.arange(size)[::-1]) / 160)


def pick(items, rng):
    return items[rng.integers(len(items))]


def call(client, carer, television, music, emotion, rng, turns=TURNS):
    """(sample, [client, carer]), and (start, end, who, emotion) of all that is in it. `client`: emotion -> clips."""
    ordinary = [u for name in ORDINARY for u in client[name]]
    usual, events, now = np.mean([clip(u)[1] for u in ordinary]), [], rng.uniform(0.3, 1)

    def add(signal, start, who, feeling=""):
        events.append((start, signal, who, feeling))
        return start + len(signal) / RATE

    def pause():  # one in six is an overlap
        return rng.normal(0.4, 0.4)

    first, count, hold = rng.integers(turns), rng.integers(1, 4), rng.integers(1, turns)
    upset = range(min(first, turns - count), first + count) if emotion else ()
    for turn in range(turns):
        if turn or rng.random() < 0.5:
            now = add(excerpt(clip(pick(carer, rng))[0], rng.uniform(1.5, 5), rng), now, "carer") + pause()
        if music is not None and turn == hold:
            part = excerpt(music, rng.uniform(6, 12), rng)
            now = add(0.7 * part / part.std(), now + 1, "music") + 0.5
        began = now
        for _ in range(rng.integers(1, 4)):
            signal, level = clip(pick(client[emotion] if turn in upset else ordinary, rng))
            effort = np.clip((level - usual) / 2, -MAX_EFFORT_DB, MAX_EFFORT_DB)  # a phone evens out the level
            ended = add(signal * 10 ** (effort / 20), now, "client", emotion if turn in upset else "")
            now = ended + rng.uniform(0.1, 0.6)
        if rng.random() < 0.2:
            add(excerpt(clip(pick(carer, rng))[0], 0.5, rng), rng.uniform(began, ended), "carer")
        now = ended + pause()
    sides = np.zeros((int((now + 3) * RATE), 2))
    for start, signal, who, _ in events:
        sides[max(0, int(start * RATE)) :][: len(signal), int(who != "client")] += signal
    if television:
        programme = np.concatenate([clip(television[index])[0] for index in rng.permutation(len(television))])
        sides[:, 0] += 10 ** (TELEVISION_DB / 20) * np.resize(programme, len(sides))
    for side in sides.T:  # each has a handset and a line of its own
        level = side.std()
        side[:] = lfilter([1, rng.uniform(-0.4, 0.4)], 1, sosfilt(BAND, side) if rng.random() < 0.5 else side)
        side *= level / side.std() * 10 ** (rng.uniform(-3, 3) / 20)
    sides += 10 ** (NOISE_DB / 20) * rng.standard_normal(sides.shape)
    return sides, [(start, start + len(signal) / RATE, who, feeling) for start, signal, who, feeling in events]


def upset_turns(events):
    """A turn of the client's ends where the carer says more than a word."""
    said = [bool(feeling) for start, end, who, feeling in events if who == "client" or end - start > 1]
    return sum(is_upset for is_upset, _ in groupby(said))


def write(folder, actors, readers, music_files, clients, weeks, seed, minutes=MINUTES):
    """two.csv and mono.csv, which list the same calls, and truth.json. `actors` and `readers` are utterances."""
    rng, voices, read = np.random.default_rng(seed), defaultdict(lambda: defaultdict(list)), defaultdict(list)
    for u in sorted(actors):
        voices[u.speaker][u.emotion].append(u)
    for u in sorted(readers):
        read[u.speaker].append(u)
    able = [name for name, own in sorted(voices.items()) if own["neutral"] and any(own[e] for e in DISTRESSED)]
    people = [read[name] for name in rng.permutation(sorted(read))]
    tunes = [resample(*soundfile.read(path), RATE) for path in sorted(music_files)]
    tables, truth = {"two": [], "mono": []}, {}
    for kind in tables:
        (folder / kind).mkdir(parents=True, exist_ok=True)
    for number, name in enumerate(rng.permutation(able)[:clients]):
        for week in range(weeks):
            emotion = pick([e for e in DISTRESSED if voices[name][e]], rng) if rng.random() < DISTRESS_SHARE else ""
            carer = people[number % CARERS if rng.random() < 0.6 else rng.integers(CARERS)]  # most have a usual one
            television = pick(people[CARERS:], rng) if rng.random() < TELEVISION_SHARE else None
            music = pick(tunes, rng) if rng.random() < MUSIC_SHARE else None
            length = minutes[len(truth) % len(minutes)]
            sides, events = call(voices[name], carer, television, music, emotion, rng, TURNS * length)
            file, channel = f"{name}-{week}.wav", rng.integers(2)
            date = FIRST_MONDAY + datetime.timedelta(7 * week + int(rng.integers(5)))
            for kind, samples in {"two": np.roll(sides, channel, axis=1), "mono": sides.sum(axis=1)}.items():
                soundfile.write(folder / kind / file, 0.9 * samples / np.abs(samples).max(), RATE, "ULAW")
                tables[kind].append([f"{kind}/{file}", f"client {name}", date, channel + 1 if kind == "two" else ""])
            truth[file] = {
                "emotion": emotion,
                "upset_turns": upset_turns(events),
                "minutes": length,
                "television": bool(television),
                "events": events,
            }
    for kind, rows in tables.items():
        with (folder / f"{kind}.csv").open("w", newline="") as file:
            csv.writer(file).writerows([["path", "client", "date", "channel"], *rows])
    (folder / "truth.json").write_text(json.dumps(truth))
    return truth
