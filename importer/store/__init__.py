"""Tables, migrations, and bulk reads and writes: the only catalog SQL."""
