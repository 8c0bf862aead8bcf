"""The steps of a pass over one file. `importer.applier.file_pass` builds them and runs them in order."""
