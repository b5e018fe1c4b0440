# What this recipe reads and runs. conf/recipes.yaml describes each setting.
corpora: [emodb, ravdess, jtes, jvnv, commonvoice]
least: 2
takes_named_corpora: true
joins_languages: true
tasks:
  lid: [language]
  lid-unseen: [language]
  lid-commonvoice: [language]
  <each>-split: [multilingual]
  <each>: [multilingual]
models: [<each>]
tables: ["second-*"]
settings:   # across corpora, each Gaussian needs a variance of its own
  representations:
    ivector:
      ubm: {growth_iterations: 2, iterations: 2, most_frames_per_gaussian: 1000, variance_floor: 1.0, prune: 0.0001}
