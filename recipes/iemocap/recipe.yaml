# What this recipe reads and runs. conf/recipes.yaml describes each setting.
corpora: [iemocap, emodb]
companion: emodb
given: {name: iemocap, readers: [iemocap]}
takes_named_corpora: true
tasks:
  iemocap4: [first-paper, second-paper, light]
  iemocap4-oracle: [ef-gb]
  iemocap4-context: [ef-gb]
  iemocap4-impro: [ef-gb]
  iemocap4-script: [ef-gb]
  iemocap4-impro-oracle: [ef-gb]
  iemocap4-script-oracle: [ef-gb]
  emodb4: [first-paper]   # the loss from IEMOCAP is measured against this
  iemocap4-to-emodb4: [first-paper]
  emodb4-to-iemocap4: [first-paper]
  iemocap4-dimensions: [light]
degraded: iemocap4
models: [iemocap4]
tables: [first-table-1, "first-table-2-*", first-table-3, "second-table-[1-5]"]
