"""Makes citations of a file, some lines or a symbol, and holds the searches that `checker` runs for them."""
