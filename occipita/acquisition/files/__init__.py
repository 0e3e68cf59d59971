"""Read and write recordings. Each format's reader gives a `Table`, which `assemble` converts."""
