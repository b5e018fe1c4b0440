# What this recipe reads and runs. conf/recipes.yaml describes each setting.
corpora: [emodb]
download: emodb
given: {name: emodb, readers: [emodb]}
tasks:
  emodb7: [first-paper, light]
  emodb4: [first-paper, second-paper, light]
  emodb4-single: [light]
  emodb4-split: [second-paper]
degraded: emodb7
models: [emodb7]
tables: [first-table-1, first-table-2-intra, "second-table-[1-5]"]
