"""Users' text on one line, and as LaTeX and Markdown print it."""

import html
import re

_LATEX = str.maketrans(
    {char: f"\\{char}" for char in "#$%&_{}"}
    # After a row's end, LaTeX would take [ or * for an argument; ! and ? form ligatures with `.
    | {char: f"{{{char}}}" for char in "[]*`"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\texttt{\char34}",
    }
)
# An underscore inside a word means nothing in Markdown, and field names are full of them.
_MARKUP = re.compile(r"[\\`*\[\]<>|~&$#!@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")


def one_line(text: str) -> str:
    """Spell out line breaks, control codes and direction marks."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def latex_text(text: str) -> str:
    return re.sub("-(?=-)", "-{}", one_line(text).translate(_LATEX))


def markdown_text(text: str) -> str:
    """For a dataset card. It can't change: a card that differs from the one we'd write counts as edited."""
    return html.escape(re.sub(r"([\\`*_\[\]|#~$!])", r"\\\1", " ".join(text.split())), quote=False)


def light_markdown(text: str) -> str:
    """For results, which are also read unrendered, and whose addresses must not become links."""
    return _MARKUP.sub(r"\\\g<0>", one_line(text))
