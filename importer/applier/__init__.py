"""Commands to changes. `applier` takes a job's files in turn, and `file_pass` runs the `steps` on each."""
