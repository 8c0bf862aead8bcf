"""Where records come from: files, change streams, REST APIs and databases."""
