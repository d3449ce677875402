"""ABC 2.1: its grammar, a reader for tunebooks and the canonical writer."""
