# Each recipe has a recipe.yaml beside its run.sh. Its settings, all optional:
#
#   corpora              the published corpora that it looks for, by name
#   one_of               language -> corpora; its default tasks take those given by --corpus, or else the first at hand
#   download             the one that it downloads if it finds none
#   companion            one of them that only some tasks need. It is downloaded if it can be, and `least` omits it
#   least                how many must be at hand (1)
#   given                what --corpus PATH is: the readers to try in turn, and the name of a corpus of the user's own
#   takes_named_corpora  it takes --corpus NAME=PATH instead, repeatedly
#   takes_test           it takes --test
#   background_reader    the reader of its background speech
#   tasks                task -> its default systems, or groups of them. In a name, <each> stands for the
#                        shared-emotion task of each corpus, <other> for that of another, <rest> for all the others
#   degraded             the task whose variant for each condition `--tasks all` adds
#   models               the saved models learn from the first of these tasks that is at hand
#   joins_languages      multilingual systems train on all of its corpora together
#   rows_like_models     its rows are trained as the saved models are, not as in the papers
#   optional_systems     the report does not mention it if these cannot run
#   makes_background     it writes models/background.h5
#   makes_vectors        it extracts this representation, without labels
#   general_from         it trains a general model on these corpora and on --corpus, and tests it on the others
#   tables               the papers' tables that it fills, from conf/papers.yaml; * is any text
#   settings             its defaults, laid over conf/systems.yaml and under --config; without it, small_folds

# On a fold of a few hundred sentences, narrow Gaussians overfit. So all share one wide variance.
small_folds:
  representations:
    ivector:
      ubm: {growth_iterations: 2, iterations: 2, most_frames_per_gaussian: 1000, variance_floor: 1.6, prune: 0.0001}

groups:
  first-paper: [ef-gb, ef-jfa, ef-elm, ef-gb-standardised, smile-elm200, smile-elm20, smile-svm, fusion-elm]
  second-paper: [ivector-gb, ivector-crf, ivector-svm, ivector-plda, ivector-dnn, ivector-cnn,
                 ivector-mfcc-crf, ivector-mfcc-svm, ivector-mfcc-plda, ivector-mfcc-dnn, ivector-mfcc-cnn]
  multilingual: [twolevel-crf, twolevel-svm, twolevel-plda, twolevel-dnn, twolevel-cnn,
                 twolevel-mfcc-crf, twolevel-mfcc-svm, twolevel-mfcc-plda, twolevel-mfcc-dnn, twolevel-mfcc-cnn,
                 universal-crf, universal-svm, universal-plda]
  language: [ivector-crf, ivector-svm, ivector-plda, ivector-dnn, ivector-cnn]
  robust: [ef-gb, light]
  costly: [encoder]   # `--systems all` adds these wherever `light` runs
