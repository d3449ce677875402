"""The fast path: a model's own forward pass is traced for one token, and the trace is run by compiled kernels."""
