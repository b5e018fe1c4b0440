"""The factor model's EM step for each speaker, given the source factor. The symbols and shapes are factors.py's.

With c = x - mean x of the speaker, and r = mean x - h - y_s, the likelihood of an emotion falls into two factors:

    log N(x; m + h + y_s, I) = (c.m - m.m / 2) + (r.m - r.r / 2) - c.r + constant                                  (2)

The first belongs to the recording, and is the same in each iteration. The second belongs to the speaker. The rest is 0
in the mean over the speaker's recordings.
"""

import numpy as np

from emofactor.util.arrays import Array
from emofactor.util.kernels import kernel

LEAST_EXPONENT = -600.0  # so that no marginal is 0


@kernel
def update_speakers(
    own_factors: Array,
    counts: Array,
    centred: Array,
    gains: Array,
    speaker_variance: Array,
    means: Array,
    shares: Array,
    found_shares: Array,
    speaker_factors: Array,
) -> tuple[Array, Array]:
    """Updates `found_shares` (P, T, K), the expected shares of the emotions, and fills `speaker_factors` (P, T, d).

    own_factors  (n, K)  the recording's factor in (2), scaled to sum to 1; in the order of the speakers
    counts       (P,)    of recordings
    centred      (P, d)  mean x - h
    gains        (P, d)  the share of a mean residual that is put down to y_s

    Returns, each (P, T): a recording's mean log likelihood, less the scale of `own_factors`; and log p(y_s).
    """
    speakers, sets, emotions = found_shares.shape
    log_likelihoods = np.empty((speakers, sets))
    log_priors = np.empty((speakers, sets))
    shared = np.empty(emotions)  # the speaker's factor in (2), times the shares
    end = 0
    for p in range(speakers):
        start, end = end, end + counts[p]
        for t in range(sets):
            # y_s, given the emotions.
            shared[:] = 0
            log_likelihood = log_prior = 0.0
            for i in range(means.shape[1]):
                residual = centred[p, i]
                for k in range(emotions):
                    residual -= found_shares[p, t, k] * means[k, i]
                y = gains[p, i] * residual
                r = centred[p, i] - y
                speaker_factors[p, t, i] = y
                log_prior -= y * y / (2 * speaker_variance[i])
                log_likelihood -= r * r / 2
                for k in range(emotions):
                    shared[k] += r * means[k, i]
            greatest = shared[0]
            for k in range(emotions):
                greatest = max(greatest, shared[k])
            for k in range(emotions):
                shared[k] = shares[t, k] * np.exp(max(shared[k] - greatest, LEAST_EXPONENT))
                found_shares[p, t, k] = 0

            # The emotions, given y_s.
            for n in range(start, end):
                marginal = 0.0
                for k in range(emotions):
                    marginal += own_factors[n, k] * shared[k]
                log_likelihood += np.log(marginal) / counts[p]
                weight = 1 / (marginal * counts[p])
                for k in range(emotions):
                    found_shares[p, t, k] += weight * own_factors[n, k] * shared[k]
            log_likelihoods[p, t] = log_likelihood + greatest
            log_priors[p, t] = log_prior
    return log_likelihoods, log_priors
