"""The verbs around a run: writing a first feed, storing feeds, and mapping their columns."""
