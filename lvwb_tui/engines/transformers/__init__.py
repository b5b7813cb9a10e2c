"""The transformers engine. Importing this package does not load PyTorch."""
