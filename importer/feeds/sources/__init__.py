"""The built-in source types. Like any other package's, they are found through entry points."""
