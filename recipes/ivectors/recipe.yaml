# What this recipe reads and runs. conf/recipes.yaml describes each setting.
least: 0
given: {name: speech, readers: [background]}
makes_vectors: ivector
settings: {}   # those of conf/systems.yaml suit hours of speech
