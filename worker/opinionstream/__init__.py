"""Aspect sentiment and subjectivity for streams of reviews and tweets. docs/python.md describes the API."""

from typing import TYPE_CHECKING, Any

from opinionstream.errors import OpinionstreamError

if TYPE_CHECKING:
    from opinionstream.api import Analysis, Analyzer

__all__ = ["Analysis", "Analyzer", "OpinionstreamError"]


def __getattr__(name: str) -> Any:
    """The API is imported on first use, so that the command line starts quickly."""
    if name not in __all__:
        raise AttributeError(f"module 'opinionstream' has no attribute '{name}'")
    from opinionstream import api

    return getattr(api, name)
