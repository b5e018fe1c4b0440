# What this recipe reads and runs. conf/recipes.yaml describes each setting.
corpora: [emodb, iemocap, cremad, ravdess, jtes, jvnv]
one_of: {English: [iemocap, cremad, ravdess]}
least: 2
takes_named_corpora: true
tasks:
  <each>: [first-paper, light]
  <other>-to-<each>: [first-paper, light]
  <rest>-to-<each>: [first-paper, light]
models: [<each>]
tables: ["first-table-2-*"]
