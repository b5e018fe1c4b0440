"""Kaldi's side of the race."""

from pathlib import Path

from measure import ROUNDS, Cost, median, shell

MIXTURES, RANK, TV_ITERATIONS = 256, 100, 5


def _in_parallel(command: str, jobs: int) -> str:
    """As run.pl does: one process for each JOB."""
    starts = [f"({command.replace('JOB', str(job))}) & pid{job}=$!" for job in range(jobs)]
    return "\n".join(starts + [f"wait $pid{job}" for job in range(jobs)])


def race(folder: Path, wav_scp: Path, feats_scp: Path, jobs: int) -> dict[str, Cost]:
    """After its own features are timed it trains on ours, so that the two models' quality can be compared."""

    def typical(command: str) -> Cost:
        return median(shell(_in_parallel(command, jobs), folder) for _ in range(ROUNDS))

    folder.mkdir()
    for name, source in (("wav", wav_scp), ("feats", feats_scp)):
        lines = source.read_text().splitlines(keepends=True)
        for job in range(jobs):
            (folder / f"{name}.{job}.scp").write_text("".join(lines[job::jobs]))
    mfcc = "compute-mfcc-feats --dither=0 --num-ceps=7 scp:wav.JOB.scp ark:- | add-deltas-sdc ark:- ark:own.JOB.ark"
    features = typical(mfcc)

    train = f"gmm-global-init-from-feats --num-threads={jobs} --num-gauss={MIXTURES}"
    every_frame = f"{train} --num-frames=1000000 --num-iters=%d scp:{feats_scp} all.dubm"
    ubm_iteration = shell(every_frame % 3, folder).beyond(shell(every_frame % 2, folder), 1)
    # train_diag_ubm.sh's savings, both at once: every fifth frame, and growth from half the size.
    fifth = f"'ark:subsample-feats --n=5 scp:{feats_scp} ark:- |'"
    ubm = shell(f"{train} --num-gauss-init={MIXTURES // 2} --num-iters=20 {fifth} final.dubm", folder)

    align = "gmm-global-get-post --n=20 --min-post=0.025 final.dubm scp:feats.JOB.scp ark:post.JOB"
    posteriors = typical(align)
    start = f"ivector-extractor-init --ivector-dim={RANK} --use-weights=false final.ubm 0.ie"
    extractor = shell(f"gmm-global-to-fgmm final.dubm final.ubm; {start}", folder)
    accumulate = "ivector-extractor-acc-stats --update-variances=false --compute-auxf=false"
    iterations = Cost()
    for n in range(TV_ITERATIONS):
        sums = "acc.0" if jobs == 1 else "'ivector-extractor-sum-accs acc.* - |'"
        script = _in_parallel(f"{accumulate} {n}.ie scp:feats.JOB.scp ark:post.JOB acc.JOB", jobs)
        iterations += shell(f"{script}\nivector-extractor-est --num-threads={jobs} {n}.ie {sums} {n + 1}.ie", folder)
    extract = (
        f"ivector-extract --compute-objf-change=false {TV_ITERATIONS}.ie scp:feats.JOB.scp ark:post.JOB"
        " ark,t:ivectors.JOB"
    )
    extraction = posteriors + typical(extract)
    return {
        "features": features,
        "ubm_iteration": ubm_iteration,
        "tv_iteration": iterations.beyond(Cost(), TV_ITERATIONS),
        "extraction": extraction,
        "pipeline": features + ubm + extractor + iterations + extraction,
    }
