"""Step 3: the template that the headers stand for or, where they are unknown, options that would explain them."""
