"""Aspect sentiment and subjectivity for streams of reviews and tweets."""
