"""Kaldi's side of the race."""

from pathlib import Path

from measure import Cost, shell

MIXTURES, RANK, TV_ITERATIONS = 256, 100, 5
MFCC = "compute-mfcc-feats --dither=0 --num-ceps=7 scp:wav.JOB.scp ark:- | add-deltas-sdc ark:- ark:own.JOB.ark"
ALIGN = "gmm-global-get-post --n=20 --min-post=0.025 final.dubm scp:feats.JOB.scp ark:post.JOB"
EXTRACT = (
    f"ivector-extract --compute-objf-change=false {TV_ITERATIONS}.ie scp:feats.JOB.scp ark:post.JOB ark,t:ivectors.JOB"
)


def _in_parallel(command: str, jobs: int) -> str:
    """As run.pl does: one process for each JOB."""
    starts = [f"({command.replace('JOB', str(job))}) & pid{job}=$!" for job in range(jobs)]
    return "\n".join(starts + [f"wait $pid{job}" for job in range(jobs)])


def train(folder: Path, wav_scp: Path, feats_scp: Path, jobs: int) -> dict[str, Cost]:
    """On our features, so that the two models' quality can be compared."""
    folder.mkdir()
    for name, source in (("wav", wav_scp), ("feats", feats_scp)):
        lines = source.read_text().splitlines(keepends=True)
        for job in range(jobs):
            (folder / f"{name}.{job}.scp").write_text("".join(lines[job::jobs]))

    fit = f"gmm-global-init-from-feats --num-threads={jobs} --num-gauss={MIXTURES}"
    every_frame = f"{fit} --num-frames=1000000 --num-iters=%d scp:{feats_scp} all.dubm"
    ubm_iteration = shell(every_frame % 3, folder).beyond(shell(every_frame % 2, folder), 1)
    # train_diag_ubm.sh's savings, both at once: every fifth frame, and growth from half the size.
    fifth = f"'ark:subsample-feats --n=5 scp:{feats_scp} ark:- |'"
    ubm = shell(f"{fit} --num-gauss-init={MIXTURES // 2} --num-iters=20 {fifth} final.dubm", folder)

    shell(_in_parallel(ALIGN, jobs), folder)  # counted once, in `extraction`
    start = f"ivector-extractor-init --ivector-dim={RANK} --use-weights=false final.ubm 0.ie"
    extractor = shell(f"gmm-global-to-fgmm final.dubm final.ubm; {start}", folder)
    accumulate = "ivector-extractor-acc-stats --update-variances=false --compute-auxf=false"
    iterations = Cost()
    for n in range(TV_ITERATIONS):
        sums = "acc.0" if jobs == 1 else "'ivector-extractor-sum-accs acc.* - |'"
        script = _in_parallel(f"{accumulate} {n}.ie scp:feats.JOB.scp ark:post.JOB acc.JOB", jobs)
        iterations += shell(f"{script}\nivector-extractor-est --num-threads={jobs} {n}.ie {sums} {n + 1}.ie", folder)
    return {
        "ubm_iteration": ubm_iteration,
        "tv_iteration": iterations.beyond(Cost(), TV_ITERATIONS),
        "models": ubm + extractor + iterations,
    }


def race(folder: Path, trained: dict[str, Cost], jobs: int) -> dict[str, Cost]:
    """One round of the short steps, with the costs of `train`."""
    extraction = shell(_in_parallel(ALIGN, jobs), folder) + shell(_in_parallel(EXTRACT, jobs), folder)
    features = shell(_in_parallel(MFCC, jobs), folder)
    return trained | {
        "features": features,
        "extraction": extraction,
        "pipeline": features + trained["models"] + extraction,
    }
