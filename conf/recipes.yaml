# What each recipe runs: task -> its default systems. EACH stands for the shared-emotion task of each corpus,
# OTHER for that of another corpus, and REST for all the others together.

groups:
  first-paper: [ef-gb, ef-elm, ef-gb-standardised, smile-elm200, smile-elm20, smile-svm, fusion-elm]
  second-paper: [ivector-gb, ivector-crf, ivector-svm, ivector-plda, ivector-dnn, ivector-cnn,
                 ivector-mfcc-crf, ivector-mfcc-svm, ivector-mfcc-plda, ivector-mfcc-dnn, ivector-mfcc-cnn]
  multilingual: [twolevel-crf, twolevel-svm, twolevel-plda, twolevel-dnn, twolevel-cnn,
                 twolevel-mfcc-crf, twolevel-mfcc-svm, twolevel-mfcc-plda, twolevel-mfcc-dnn, twolevel-mfcc-cnn,
                 universal-crf, universal-svm, universal-plda]
  language: [ivector-crf, ivector-svm, ivector-plda, ivector-dnn, ivector-cnn]
  robust: [ef-gb, light]

# `--systems all` adds these wherever `light` runs.
costly: [encoder]

recipes:
  emodb:
    corpora: [emodb]
    download: emodb
    least: 1            # corpora that must be at hand
    tasks:
      emodb7: [first-paper, light]
      emodb4: [first-paper, second-paper, light]
      emodb4-split: [second-paper]
    degraded: emodb7    # `--tasks all` adds its variants for each condition
    models: [emodb7]    # saved models learn from the first of these that is at hand
  ravdess:
    corpora: [ravdess]
    download: ravdess
    least: 1
    tasks:
      ravdess8: [first-paper, light]
      ravdess4: [first-paper, second-paper, light]
      ravdess4-split: [second-paper]
    degraded: ravdess8
    models: [ravdess8]
  iemocap:
    corpora: [iemocap]
    least: 1
    tasks:
      iemocap4: [first-paper, second-paper, light]
      iemocap4-oracle: [ef-gb]
      iemocap4-context: [ef-gb]
      iemocap4-impro: [ef-gb]
      iemocap4-script: [ef-gb]
      iemocap4-impro-oracle: [ef-gb]
      iemocap4-script-oracle: [ef-gb]
    degraded: iemocap4
    models: [iemocap4]
  japanese:
    corpora: [jtes, jvnv]
    download: jvnv
    least: 1
    tasks:
      japanese4: [first-paper, second-paper, light]
      japanese4-split: [second-paper]
      jtes4: [first-paper, second-paper, light]
      jtes4-split: [second-paper]
      jvnv6: [first-paper, second-paper, light]
      jvnv6-split: [second-paper]
    models: [japanese4, jtes4, jvnv6]
  crosslingual:
    corpora: [emodb, ravdess, iemocap, jtes, jvnv]
    least: 2
    tasks:
      EACH: [first-paper, light]
      OTHER-to-EACH: [first-paper, light]
      REST-to-EACH: [first-paper, light]
    models: [EACH]
  multilingual:
    corpora: [emodb, ravdess, jtes, jvnv, commonvoice]
    least: 2
    tasks:
      lid: [language]
      lid-unseen: [language]
      lid-commonvoice: [language]
      EACH-split: [multilingual]
      EACH: [multilingual]
    models: [EACH]
  custom:
    corpora: []
    least: 1
    tasks:
      custom: [ef-gb, light, encoder, embeddings, twolevel-crf]
      custom-to-test: [ef-gb, light, encoder, embeddings, twolevel-crf]
    degraded: custom
    models: [custom]
  demo:
    corpora: [demo]
    least: 1
    tasks:
      demo4: [ef-gb, ef-elm, light]
    degraded: demo4
    models: [demo4]
  # These two need no emotion labels.
  background: {corpora: [], least: 0, tasks: {}, models: []}
  ivectors: {corpora: [], least: 0, tasks: {}, models: []}
