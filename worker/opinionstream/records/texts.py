"""A text as its reader saw it."""

import html
import re
import unicodedata

from opinionstream.records.formats import Markup

# Only tags that platforms write, so that a reviewer's "<3", "a<b" or "<sarcasm>" stays.
_TAG = re.compile(
    r"<(/?)(a|b|blockquote|br|code|del|div|em|h[1-6]|i|img|input|li|ol|p|pre|span|strong|u|ul)"
    r"(?:\s++[\w-]++=[^<>]*+|\s*+/?)>|\[\[(?:VIDEOID|ASIN):\w++ ?([^\[\]]*+)\]\]",
    re.IGNORECASE,
)
_AFTER_CLOSING = {"p": "\n\n", "blockquote": "\n\n", "pre": "\n\n", "li": "\n", "div": "\n"}
_ENTITY = re.compile(r"&(?:#\d{1,7}|#[xX][\da-fA-F]{1,6}|\w{2,8});")
_STAR_TITLE = re.compile(r"(?:One|Two|Three|Four|Five) Stars?", re.IGNORECASE)
_ELLIPSES = ("...", "…")
_PIECE = re.compile(r".{1,200}(?:\s|\Z)|.{200}", re.DOTALL)


def plain_letters(text: str) -> str:
    """NFKC, piece by piece: Python takes quadratic time to sort a long run of combining marks."""
    return text if text.isascii() else "".join([unicodedata.normalize("NFKC", piece) for piece in _PIECE.findall(text)])


def undo_markup(text: str, markup: Markup) -> str:
    if markup == "tabbed":
        title, tab, body = text.partition("\t")
        return with_title(title, body) if tab else text
    if markup == "html" and ("<" in text or "[[" in text):
        bare = _TAG.sub(_in_place_of_tag, text)
        text = text if bare == text else bare.strip()
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text) if "&" in text else text


def _in_place_of_tag(tag: re.Match[str]) -> str:
    if tag[2] is None:
        return tag[3]  # Amazon's link to a product shows its name
    name = tag[2].lower()
    return "\n" if name == "br" else _AFTER_CLOSING.get(name, "") if tag[1] else ""


def with_title(title: str, body: str) -> str:
    """Leaves out a title that the platform wrote: the stars in words, or the body's own words again."""
    title = title.strip()
    if not title or _STAR_TITLE.fullmatch(title) or title == body.strip():
        return body
    if title.endswith(_ELLIPSES) or title.startswith(_ELLIPSES):
        excerpt, whole = (" ".join(text.casefold().split()) for text in (title.strip(".… "), body))
        if excerpt in whole:
            return body
    return f"{title}\n{body}" if body.strip() else title
