"""Whether a text is clearly not English."""

import pycld2


def is_foreign(text: str) -> bool:
    try:
        reliable, _, languages = pycld2.detect(text, isPlainText=True)
    except pycld2.error:
        return False
    return bool(reliable) and all(code != "en" for _, code, _, _ in languages)
