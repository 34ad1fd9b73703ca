"""Proves that the campaign's own torch computes on the GPU."""

import sys

import torch

if not torch.cuda.is_available():
    sys.exit("torch sees no GPU")
numbers = torch.arange(4096, dtype=torch.float32)
try:
    total = (numbers.cuda() + numbers.cuda()).cpu()
except RuntimeError as error:
    # The check keeps only the last line, and torch follows the runtime's error with lines of general advice.
    sys.exit(f"{type(error).__name__}: {error}".splitlines()[0])
if not torch.equal(total, numbers + numbers):
    sys.exit("torch added two tensors on the GPU and got a wrong sum")
print(f"torch {torch.__version__} added two tensors")
