"""Other loaders, given the same file. Each runs in the peers' own environment, with the arguments FILE DATABASE."""
