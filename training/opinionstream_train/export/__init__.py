"""From a trained network to the files that Triton and the worker load, and back."""
