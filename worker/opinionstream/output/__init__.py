"""Events of whole files: their analysis in batches, and the forms they are written in."""
