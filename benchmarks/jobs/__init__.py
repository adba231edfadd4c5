"""One file per family of jobs. Each has `ROWS`: row number to a function that yields races."""
