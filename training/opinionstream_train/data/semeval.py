"""SemEval's XML. The 2014 form has `aspectTerm` elements, the later one `Opinion` elements with a target."""

from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from opinionstream_train.data.examples import CERTAIN, Example, merge_mentions
from opinionstream_train.data.labels import LabelError, choice, locate

_LINE = " line"  # no attribute of a file can have this name


def semeval_xml(content: str) -> list[Example]:
    examples = []
    for sentence in _parse(content).iter("sentence"):
        if sentence.get("OutOfScope"):
            continue
        text = sentence.findtext("text", "")
        sentiments: dict[tuple[int, int], set[str]] = {}
        for element in (*sentence.iter("aspectTerm"), *sentence.iter("Opinion")):
            if (term := element.get("term", element.get("target", "NULL"))) != "NULL":
                try:
                    start, end = (int(element.attrib[name]) if element.get(name) else None for name in ("from", "to"))
                    sentiment = choice(element.get("polarity", ""), CERTAIN, "polarity")
                    sentiments.setdefault(locate(text, term, start, end), set()).add(sentiment)
                except ValueError as error:
                    raise LabelError(int(element.attrib[_LINE]), error) from error
        examples.append(Example(text, merge_mentions(sentiments)))
    return examples


def _parse(content: str) -> Element:
    """ElementTree's own parser does not say on which line an element stood."""
    builder, parser = TreeBuilder(), expat.ParserCreate()
    parser.StartElementHandler = lambda tag, given: builder.start(tag, given | {_LINE: str(parser.CurrentLineNumber)})
    parser.EndElementHandler = builder.end
    parser.CharacterDataHandler = builder.data
    try:
        parser.Parse(content, True)
    except expat.ExpatError as error:
        raise LabelError(error.lineno, f"the XML is broken ({expat.ErrorString(error.code)})") from error
    return builder.close()
