"""The container of every saved model: a ZIP of one JSON document and plain NumPy arrays."""
