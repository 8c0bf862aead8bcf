"""One module for each section of figures. Its `run` takes the workbench and returns them."""
