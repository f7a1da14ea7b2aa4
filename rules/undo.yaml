# Directories that programs fill in passing. A plain `undo` passes over a command that changed nothing else.
# A directory that holds a CACHEDIR.TAG counts too, unless it is a virtualenv.
caches: [__pycache__, .cache, .vite, .next, .turbo, .gradle, .tox, .nyc_output, .hypothesis]
# Here only additions are made in passing, since people keep files of their own under these names too.
outputs: [target]
