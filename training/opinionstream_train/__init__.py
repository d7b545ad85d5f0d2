"""Data sets, the AIFI and NTN networks, training, evaluation and export."""
