# Front ends, representations, back ends, and the systems made of them. One setting serves all corpora.
# A --config file changes any value here, or adds an entry that is `like` another. See docs/recipes.md.

labels:              # of a user's own corpus
  neutral: neutral   # the name of its neutral class
  mapping: {}        # label -> label
  folders: auto      # or emotion/speaker, speaker/emotion

columns: {}          # our name of a column -> its heading in your table, such as {path: clip_name}

augmentation: [phone, noise, reverb]   # training copies; gsm and traffic are kept for testing

features:
  sdc67:             # first paper, section 2.5
    type: cepstra
    window_ms: 25
    preemphasis: 0.97
    filters: 40
    cepstra: 16
    energy_seconds: 5.0   # time constant of the leaky mean; 0 leaves the energy out
    delta_cepstra: 10     # N
    delta_window: 2       # d
    delta_shift: 3        # P
    first_block: -2       # blocks lie at t + iP, from this i on
    delta_blocks: 5
    mean_normalisation: false   # subtract each utterance's mean from its cepstra
    uncut: false          # train and test on whole utterances, as the papers do; `predict` always leaves pauses out
  sdc112: {like: sdc67, window_ms: 20, filters: 24, cepstra: 12, energy_seconds: 0.0, delta_window: 1, first_block: 0, delta_blocks: 10}
  mfcc12: {like: sdc112, delta_blocks: 0}
  functionals: {type: functionals}
  smile: {type: smile}
  encoder:
    type: encoder
    model: openai/whisper-small   # a Hugging Face name or a folder
    revision: ""                  # empty: the newest, which the run then pins
    depth: 0.75                   # the share of its layers that is run
  w2v-bert: {like: encoder, model: facebook/w2v-bert-2.0, depth: 0.67}
  embeddings: {type: embeddings, path: ""}

background:
  features: sdc67
  hours: 1.2         # of LibriSpeech when it is found; a --background is used whole
  # Emotion factors that train on degraded copies get a second background, whose recordings take these in turn.
  degraded: [clean, phone, clean, phone, noise]
  ubm:
    mixtures: 64
    growth_iterations: 4       # at each doubling, on a sample
    frames_per_gaussian: 200   # the size of that sample
    iterations: 10             # after that
    most_frames_per_gaussian: 0   # with more, it learns from every nth recording; 0 takes all
    variance_floor: 0.01       # times the global variance; above 1, all Gaussians share that variance
    prune: 0.0001              # posteriors below this share of a frame's best are dropped
  eigenvoices: {rank: 50, iterations: 10}

general:             # how the general recipe trains the systems general and general-large
  features: ""       # another front end than the system's own
  emotions: [angry, fearful, happy, neutral, sad]
  augmentation: [phone, channel, speed, crop]   # the copies of each training recording; with one_copy, one of them
  development: [ravdess, ased, nemo, urdu, coraa]   # its method was chosen on these; the card says so
  consulted: [turev, emotiontts]                    # and one prior on these

representations:
  emotion-factors:
    type: emotion-factors
    neutral_shift: true
    relevance: 0.0      # in frames; above 0, V is a MAP estimate
    residual_relevance: 0.0   # pooled: above 0, a speaker is m + U y + D z, where D z is a MAP estimate
    joint_speaker: false      # pooled: a speaker's factors and all their emotion factors are estimated together
    enrolment_weight: 0.5
    joint: true         # of one recording alone, the speaker and emotion factors are estimated together
    frame_weight: 0.2   # what a frame counts for in that estimate
  jfa-factors: {like: emotion-factors, relevance: 1000.0, residual_relevance: 100.0}
  supervector: {type: supervector, relevance: 8.0}
  ivector:              # for half an hour of speech or more; recipes with folds change it (conf/recipes.yaml)
    type: ivector
    features: sdc112
    ubm: {mixtures: 256, growth_iterations: 3, frames_per_gaussian: 200, iterations: 3, most_frames_per_gaussian: 500,
          variance_floor: 0.001, prune: 0.025}
    total_variability: {rank: 100, iterations: 2}
  ivector-mfcc:
    like: ivector
    features: mfcc12
    ubm: {growth_iterations: 2, iterations: 2, most_frames_per_gaussian: 1000, variance_floor: 1.0, prune: 0.0001}
  functionals: {type: direct, features: functionals}
  smile: {type: direct, features: smile}
  encoder: {type: direct, features: encoder, emphasis: 1.0}   # a column weighs its depth to this power
  encoder-layers: {like: encoder, emphasis: 0.0}
  w2v-bert: {like: encoder, features: w2v-bert}
  w2v-bert-layers: {like: w2v-bert, emphasis: 0.0}
  embeddings: {type: direct, features: embeddings}

backends:
  gb: {type: gaussian, smoothing: 0.0}
  smoothed-gb: {like: gb, smoothing: 1.0}
  plda: {type: plda, smoothing: 1.0}
  elm20: {type: elm, nodes: 20, ensemble: 5, cost: 1.0}
  elm200: {like: elm20, nodes: 200}
  crf: {type: crf, cost: 1.0}
  svm: {type: svm, cost: 0.02}
  wide-svm: {like: svm, cost: 0.003}
  dnn: {type: dnn, layers: 2, nodes: 128, penalty: 0.1, epochs: 40}
  cnn: {type: cnn, channels: 16, penalty: 0.001, epochs: 20}
  ridge: {type: ridge, penalty: 0.3}   # times the number of versions of a recording, clean and degraded
  corpus-ridge:                        # learns from several corpora, for others
    type: corpus-ridge
    longest_seconds: 4.0               # predict takes more speech by segments, as length shifts the scores
    penalty: 0.0005
    # The weights of differences that must not change a score. The labelled recordings weigh 1.
    speaker_weight: 2.0                # between the speakers of a corpus
    style_weight: 1.0                  # between the corpora's ways of acting an emotion
    phone_weight: 3.5                  # between a recording and its copy through a telephone line
    crop_weight: 0.3                   # the same for a copy of a word or two
    copy_weight: 0.3                   # the same for each other kind of copy
  corpus-ridge-large: {like: corpus-ridge, penalty: 0.0003, style_weight: 2.0, phone_weight: 0.3, crop_weight: 1.0,
                       copy_weight: 0.0, longest_seconds: 6.0}

systems:
  ef-gb:
    vectors: [emotion-factors]
    backend: gb
    scaling: none               # or standard, length
    select: 0                   # keep this many columns of each wider representation; 0 keeps all
    speaker_norms: [none, enrolled, pooled]
    speaker_scaling: false      # also normalise the vectors by speaker
    enrolment_weight: 0.5       # the share of the neutral offset that `train-backend --speaker-norm enrolled` removes
    augment: [none, enrolled]   # rows trained on the degraded copies even for a clean task
    one_copy: false             # each recording is degraded in one of those ways, not in all
    calibration_folds: 1        # of three groups of training speakers, how many are held out in turn; pooled takes 1
    two_level: false
    multilingual: false         # trains on all languages, in the multilingual recipe
  ef-elm: {like: ef-gb, backend: elm20, scaling: standard, speaker_norms: [pooled], augment: [], calibration_folds: 0}
  ef-jfa: {like: ef-elm, vectors: [jfa-factors], backend: gb, scaling: none}
  ef-gb-standardised: {like: ef-elm, backend: gb, scaling: none, speaker_scaling: true}
  smile-elm200: {like: ef-elm, vectors: [smile], backend: elm200, select: 70, speaker_scaling: true}
  smile-elm20: {like: smile-elm200, backend: elm20}
  smile-svm: {like: smile-elm200, backend: wide-svm, select: 0}
  fusion-elm: {like: smile-elm200, vectors: [smile, emotion-factors]}

  ivector-gb: {like: ef-elm, vectors: [ivector], backend: smoothed-gb, scaling: length, speaker_norms: [none]}
  ivector-crf: {like: ivector-gb, backend: crf}
  ivector-svm: {like: ivector-gb, backend: svm}
  ivector-plda: {like: ivector-gb, backend: plda}
  ivector-dnn: {like: ivector-gb, backend: dnn}
  ivector-cnn: {like: ivector-gb, backend: cnn}
  ivector-mfcc-gb: {like: ivector-gb, vectors: [ivector-mfcc]}
  ivector-mfcc-crf: {like: ivector-crf, vectors: [ivector-mfcc]}
  ivector-mfcc-svm: {like: ivector-svm, vectors: [ivector-mfcc]}
  ivector-mfcc-plda: {like: ivector-plda, vectors: [ivector-mfcc]}
  ivector-mfcc-dnn: {like: ivector-dnn, vectors: [ivector-mfcc]}
  ivector-mfcc-cnn: {like: ivector-cnn, vectors: [ivector-mfcc]}
  twolevel-crf: {like: ivector-crf, two_level: true, multilingual: true}
  twolevel-svm: {like: ivector-svm, two_level: true, multilingual: true}
  twolevel-plda: {like: ivector-plda, two_level: true, multilingual: true}
  twolevel-dnn: {like: ivector-dnn, two_level: true, multilingual: true}
  twolevel-cnn: {like: ivector-cnn, two_level: true, multilingual: true}
  twolevel-mfcc-crf: {like: twolevel-crf, vectors: [ivector-mfcc]}
  twolevel-mfcc-svm: {like: twolevel-svm, vectors: [ivector-mfcc]}
  twolevel-mfcc-plda: {like: twolevel-plda, vectors: [ivector-mfcc]}
  twolevel-mfcc-dnn: {like: twolevel-dnn, vectors: [ivector-mfcc]}
  twolevel-mfcc-cnn: {like: twolevel-cnn, vectors: [ivector-mfcc]}
  universal-crf: {like: ivector-crf, multilingual: true}
  universal-svm: {like: ivector-svm, multilingual: true}
  universal-plda: {like: ivector-plda, multilingual: true}
  universal-dnn: {like: ivector-dnn, multilingual: true}
  universal-cnn: {like: ivector-cnn, multilingual: true}

  light:
    like: ef-gb
    vectors: [functionals, supervector]
    backend: ridge
    scaling: standard
    speaker_norms: [none, enrolled, pooled, adaptive]
    speaker_scaling: true
    calibration_folds: 3
  encoder: {like: light, vectors: [encoder], one_copy: true}
  encoder-large: {like: encoder, vectors: [w2v-bert]}
  # The second paper's method on the encoder's vectors: its language identification, and its two levels.
  lid-encoder: {like: ivector-gb, vectors: [encoder], backend: ridge, scaling: standard}
  twolevel-encoder: {like: lid-encoder, two_level: true, multilingual: true}
  embeddings: {like: light, vectors: [embeddings], augment: []}
  # The packaged models. Their back end standardises within each corpus, and calibrates on each in turn, left out.
  general: {like: ivector-gb, vectors: [encoder-layers], backend: corpus-ridge, scaling: none}
  general-large: {like: general, vectors: [w2v-bert-layers], backend: corpus-ridge-large, one_copy: true}
