"""Kaldi's side of the race, on one thread."""

from pathlib import Path

from measure import CONFIG, IVECTOR, Cost, remove, shell

CEPSTRA, MIXTURES, TV = CONFIG.features[IVECTOR.features], IVECTOR.ubm.mixtures, IVECTOR.total_variability
# Its deltas are of all of its cepstra, so it computes only those that we take deltas of: two values fewer than ours.
FEATURES = (
    f"compute-mfcc-feats --dither=0 --frame-length={CEPSTRA.window_ms} --num-mel-bins={CEPSTRA.filters}"
    f" --num-ceps={CEPSTRA.delta_cepstra} scp:speech/wav.scp ark:- | add-deltas-sdc --num-blocks={CEPSTRA.delta_blocks}"
    f" --delta-window={CEPSTRA.delta_window} --block-shift={CEPSTRA.delta_shift} ark:- ark:own.ark"
)
FIT = f"gmm-global-init-from-feats --num-threads=1 --num-gauss={MIXTURES}"
ALIGN = "gmm-global-get-post --n=20 --min-post=0.025 final.dubm scp:feats.scp ark:post"
EXTRACT = f"ivector-extract --compute-objf-change=false {TV.iterations}.ie scp:feats.scp ark:post ark,t:ivectors.ark"


def pipeline(folder: Path) -> Cost:
    """It trains on our features, after its own are made, so that the two models' quality can be compared."""
    # train_diag_ubm.sh's savings, both at once: every fifth frame, and growth from half the size.
    fifth = "'ark:subsample-feats --n=5 scp:feats.scp ark:- |'"
    commands = [
        FEATURES,
        f"{FIT} --num-gauss-init={MIXTURES // 2} --num-iters=20 {fifth} final.dubm",
        ALIGN,
        "gmm-global-to-fgmm final.dubm final.ubm",
        f"ivector-extractor-init --ivector-dim={TV.rank} --use-weights=false final.ubm 0.ie",
        *map(_train_extractor, range(TV.iterations)),
        EXTRACT,
    ]
    return shell("; ".join(commands), folder)


def features(folder: Path) -> Cost:
    remove(folder, "own.ark")
    return shell(FEATURES, folder)


def ubm_iteration(folder: Path) -> Cost:
    """The time from one iteration's line in its log to the next one's."""
    clock = 'while read -r line; do [[ $line != *"Likelihood per frame on iteration"* ]] || date +%s.%N; done >clock'
    whole = shell(f"{FIT} --num-frames=$(cat frames) --num-iters=2 scp:feats.scp all.dubm 2>&1 | {clock}", folder)
    first, second = map(float, (folder / "clock").read_text().split())
    return Cost((second - first) * whole.cpu / whole.wall, second - first, whole.megabytes)


def tv_iteration(folder: Path) -> Cost:
    return shell(_train_extractor(TV.iterations - 1), folder)


def extraction(folder: Path) -> Cost:
    remove(folder, "post", "ivectors.ark")
    return shell(f"{ALIGN}; {EXTRACT}", folder)


def _train_extractor(n: int) -> str:
    sums = f"ivector-extractor-acc-stats --update-variances=false --compute-auxf=false {n}.ie scp:feats.scp"
    return f"{sums} ark:post acc; ivector-extractor-est --num-threads=1 {n}.ie acc {n + 1}.ie"
