# What this recipe reads and runs. conf/recipes.yaml describes each setting.
corpora: [emodb, cremad, banglaser, talk, commonvoice, sounds,
          ravdess, ased, turev, urdu, emotiontts, nemo, coraa, iemocap, jtes, jvnv]
general_from: [emodb, cremad, banglaser]
takes_named_corpora: true
given: {name: own, readers: [custom]}
takes_test: true
least: 0
