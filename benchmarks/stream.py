"""A stream against the whole file's timeline: python benchmarks/stream.py CALL.wav... [--hours 3]

The calls are those that benchmarks/calls makes. With --hours, they are played in a loop into one stream instead, and
its memory and speed are printed as it goes.
"""

import argparse
import itertools
import resource
import sys
import time

import soundfile
from threadpoolctl import threadpool_limits

from emofactor import load_model

BLOCK_SECONDS = 0.1
FRAME_RATE = 100
REPORTS = 12
MEGABYTE = 1 << 20 if sys.platform == "darwin" else 1 << 10  # in the unit of ru_maxrss


def blocks_of(path):
    size = round(BLOCK_SECONDS * soundfile.info(path).samplerate)
    return soundfile.blocks(path, size, dtype="float32", always_2d=True)


def streamed(model, path):
    """The rows, and for each the seconds of audio between its end and its arrival."""
    rate = soundfile.info(path).samplerate
    stream = model.stream(sample_rate=rate)
    arrivals = []
    now = 0.0
    for block in blocks_of(path):
        now += len(block) / rate
        arrivals += [(row, now) for row in stream.feed(block)]
    arrivals += [(row, now) for row in stream.close()]
    return [row for row, _ in arrivals], [at - row.end for row, at in arrivals]


def labels(rows):
    """(channel, frame) -> emotion"""
    return {
        (row.channel, frame): row.emotion
        for row in rows
        for frame in range(round(row.start * FRAME_RATE), round(row.end * FRAME_RATE))
    }


def timed(function, *arguments):
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def measured(model, path):
    whole_rows, whole_time = timed(model.timeline, path)
    (rows, latencies), stream_time = timed(streamed, model, path)
    whole = labels(whole_rows)
    live = labels(rows)
    return {
        "audio": soundfile.info(path).duration,
        "speech": len(whole),
        "same": len(whole.items() & live.items()),
        "missed": len(whole.keys() - live.keys()),
        "added": len(live.keys() - whole.keys()),
        "latency": max(latencies, default=0),
        "whole_time": whole_time,
        "stream_time": stream_time,
    }


def report(name, calls):
    total = {key: sum(call[key] for call in calls) for key in calls[0]}
    same, missed, added = (100 * total[key] / total["speech"] for key in ("same", "missed", "added"))
    print(
        f"{name}: {total['audio']:.0f} s; same label on {same:.1f}% of the timeline's time"
        f" (no row on {missed:.1f}%, {added:.1f}% added); worst latency {max(c['latency'] for c in calls):.2f} s;"
        f" {total['stream_time'] / total['whole_time']:.1f} times the timeline's time,"
        f" {total['stream_time'] / total['audio']:.2f} of real time",
        flush=True,
    )


def compare(model, paths):
    model.timeline(paths[0])  # loads the networks
    calls = []
    for path in paths:
        calls.append(measured(model, path))
        report(path, calls[-1:])
    report("all", calls)


def endure(model, paths, hours):
    """The calls must share their rate and their number of channels."""
    stream = model.stream(sample_rate=soundfile.info(paths[0]).samplerate)
    blocks = (block for path in itertools.cycle(paths) for block in blocks_of(path))
    seconds = 3600 * hours / REPORTS
    for part in range(1, REPORTS + 1):
        own = itertools.islice(blocks, round(seconds / BLOCK_SECONDS))
        rows, spent = timed(sum, (len(stream.feed(block)) for block in own))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / MEGABYTE
        minutes = part * seconds / 60
        print(f"{minutes:.1f} min: {rows} rows; peak {peak:.1f} MB; {spent / seconds:.3f} of real time", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("calls", nargs="+")
    parser.add_argument("--model", default="general")
    parser.add_argument("--hours", type=float)
    options = parser.parse_args()
    with threadpool_limits(1):
        if options.hours:
            endure(load_model(options.model), options.calls, options.hours)
        else:
            compare(load_model(options.model), options.calls)
