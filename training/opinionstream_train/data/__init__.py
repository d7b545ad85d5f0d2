"""Public data sets and our model-labelled sentences, as lists of examples."""
