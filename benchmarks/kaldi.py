"""Kaldi's side of the race, on one thread."""

from pathlib import Path

from measure import CONFIG, IVECTOR, RUNS, Cost, median, remove, shell

CEPSTRA, MIXTURES, TV = CONFIG.features[IVECTOR.features], IVECTOR.ubm.mixtures, IVECTOR.total_variability
# Its deltas are of all of its cepstra, so it computes only those that we take deltas of: two values fewer than ours.
FEATURES = (
    f"compute-mfcc-feats --dither=0 --frame-length={CEPSTRA.window_ms} --num-mel-bins={CEPSTRA.filters}"
    f" --num-ceps={CEPSTRA.delta_cepstra} scp:speech/wav.scp ark:- | add-deltas-sdc --num-blocks={CEPSTRA.delta_blocks}"
    f" --delta-window={CEPSTRA.delta_window} --block-shift={CEPSTRA.delta_shift} ark:- ark:own.ark"
)


def race(folder: Path) -> dict[str, Cost]:
    """It trains on our features, after its own are timed, so that the two models' quality can be compared."""

    def typical(script: str, output: str) -> Cost:
        def anew() -> Cost:
            remove(folder, output)
            return shell(script, folder)

        return median(anew() for _ in range(RUNS))

    features = typical(FEATURES, "own.ark")
    fit = f"gmm-global-init-from-feats --num-threads=1 --num-gauss={MIXTURES}"
    every_frame = f"{fit} --num-frames=$(cat frames) --num-iters=%d scp:feats.scp all.dubm"
    ubm_iteration = shell(every_frame % 3, folder).beyond(shell(every_frame % 2, folder), 1)
    # train_diag_ubm.sh's savings, both at once: every fifth frame, and growth from half the size.
    fifth = "'ark:subsample-feats --n=5 scp:feats.scp ark:- |'"
    ubm = shell(f"{fit} --num-gauss-init={MIXTURES // 2} --num-iters=20 {fifth} final.dubm", folder)
    align = typical("gmm-global-get-post --n=20 --min-post=0.025 final.dubm scp:feats.scp ark:post", "post")

    start = f"ivector-extractor-init --ivector-dim={TV.rank} --use-weights=false final.ubm 0.ie"
    extractor, iterations = shell(f"gmm-global-to-fgmm final.dubm final.ubm; {start}", folder), Cost()
    for n in range(TV.iterations):
        sums = f"ivector-extractor-acc-stats --update-variances=false --compute-auxf=false {n}.ie scp:feats.scp"
        iterations += shell(f"{sums} ark:post acc; ivector-extractor-est --num-threads=1 {n}.ie acc {n + 1}.ie", folder)
    extract = (
        f"ivector-extract --compute-objf-change=false {TV.iterations}.ie scp:feats.scp ark:post ark,t:ivectors.ark"
    )
    extraction = align + typical(extract, "ivectors.ark")
    return {
        "features": features,
        "ubm_iteration": ubm_iteration,
        "tv_iteration": iterations.beyond(Cost(), TV.iterations),
        "extraction": extraction,
        "pipeline": features + ubm + extractor + iterations + extraction,
    }
