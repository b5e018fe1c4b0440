"""The stage commands: input files to an output file. Each is the file here that has its name, with two functions.

facts(job) gathers all that the result depends on, apart from the input archives.
run(context, *inputs, **facts) sees nothing else, so equal facts and equal inputs give equal outputs.
"""

from typing import NamedTuple


class Stage(NamedTuple):
    number: int
    kind: str  # of the archive that it writes
    arguments: str  # the inputs, then the output; `...` marks one that may be repeated
    summary: str
    part_of: str = ""  # the command that also does this one's jobs in a recipe


# In the order of running.
STAGES = {
    "extract-features": Stage(1, "features", "DATA FEATS", "Frames or a vector for each recording."),
    "train-ubm": Stage(2, "ubm", "FEATS UBM", "A universal background model."),
    "accumulate-stats": Stage(3, "stats", "UBM FEATS STATS", "Baum-Welch statistics."),
    "train-eigenvoices": Stage(4, "eigenvoices", "UBM STATS DATA EIGENVOICES", "The speaker subspace U."),
    "train-tv": Stage(4, "total-variability", "UBM STATS TV", "The total variability matrix T."),
    "train-emotion-space": Stage(4, "emotion-space", "EIGENVOICES STATS FEATS DATA SPACE", "The emotion matrix V."),
    "extract-factors": Stage(5, "factors", "MODEL STATS VECTORS", "i-vectors, emotion factors or supervectors."),
    "train-backend": Stage(6, "backend", "VECTORS... DATA BACKEND", "A classifier of vectors."),
    "train-general": Stage(
        6, "backend", "FEATS FUNCTIONALS DATA BACKEND", "A back end for unseen corpora.", "train-backend"
    ),
    "score": Stage(6, "scores", "BACKEND VECTORS... SCORES", "A score for each recording and class."),
    "calibrate": Stage(
        6, "calibration", "SCORES... DATA CALIBRATION", "The scale and the factor model of held-out scores.", "score"
    ),
    "apply-factors": Stage(
        6, "scores", "CALIBRATION SCORES DATA SCORES", "Scores without their source and speaker factors.", "score"
    ),
    "make-model": Stage(6, "model", "ARCHIVE... MODEL", "A model for predict, from a back end's archives.", "score"),
}


def in_recipe(command: str) -> str:
    """The command that does this one's jobs in a work directory."""
    return STAGES[command].part_of or command
