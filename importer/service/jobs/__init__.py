"""Jobs: the queue that servers submit to, and the worker process that runs them."""
