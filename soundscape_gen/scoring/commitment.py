"""Which answer a reply commits to, among those that it mentions. The cues are English.

All texts here are in lower case. A corpus says what its answers look like, and this weighs their mentions.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple


class Mention(NamedTuple):
    """An answer within a sentence. An `incidental` one, as in "one man", counts only where no other does."""

    answer: str
    start: int
    end: int
    incidental: bool = False


Mentions = Callable[[str], Iterable[Mention]]

# Only the end of a longer reply is read: that is where it concludes.
_LONGEST = 20_000
_LOOK = 160
_MARK = re.compile(
    r"""(?<=<)answer>|answer[\s*_`"']{0,8}[:：][\s*_`]{0,20}"""
    r"|answer[\s*_]{1,4}is\b[\s*_`:]{0,20}|(?<=\\)boxed\{"
)
_MARK_END = re.compile(r"""</answer>|(?<!not)\n|["\d]\s*,\s*"\w+"\s*:""")
_MARKED_WITHIN = 300
_OTHER_MARK = re.compile(r"(?:</answer>|\}|\w)[\s$*]*(?:,?\s*\bor\b|/)[\s$*]*[<\\]?\Z")
_DECORATION = re.compile(
    r"\\(?:text\w*|math\w+|boxed|[()\[\]])|</?answer>|[*`$\\{}\[\]\"“”‘]|(?<!\w)'|'(?!\w)"
)
_SENTENCE = re.compile(r"(?:[^.!?\n]|\.(?=\d)|(?<=not)\n)+[.!?]*")
_CLAUSE_BREAK = re.compile(r"[,;:(—]|\s[-–]\s|\b(?=(?:but|so|because|since|therefore|hence|thus)\b)")
# Within a mention's own clause: it is supposed, asked about, or set aside.
_NOT_ASSERTED = re.compile(
    r"\b(?:if|whether|unless|suppose|assuming|though|although|at first|initially|tempt\w+|rather than|"
    r"instead of|as opposed to|neither|nor|(?:choices|options|labels) (?:are|were))\b"
    r"|(?:^\W*|\bin order |\bfor (?:\w+ ){1,4})to (?:be|count as)\b"
)
_ONLY_NAMED = re.compile(r"\s*(?:means\b|would (?:mean|require|need)\b|only if\b|(?:is|was) tempting\b)")
_CONDITION = re.compile(r"\b(?:if|unless|otherwise|had|were)\b.*\bwould\b")
_UNKNOWN = re.compile(
    r"(?:\bnot|n't|\bunable to|\bimpossible to|\bhard to|cannot) (?:say|tell|know|sure)\b"
    r"|\b(?:may|might) or (?:may|might)\b"
)
_DENIED_BEFORE = re.compile(
    r"(?:\bnot|n't|\bnever|cannot|\b(?:more|less|fewer) than|\bat (?:least|most))"
    r"(?: (?!(?:only|just|is|are|was)\b)\w+){0,3} \Z"
)
_DENIED_AFTER = re.compile(
    r" (?:is|would be) (?:wrong|incorrect|not (?:right|correct|the answer))\b| or (?:more|fewer|less|not)\b"
)
_TENTATIVE = re.compile(
    r"\b(?:may|might|could|maybe|perhaps|possibly|also|equally|either|or|alternatively)\b"
)
_CONCLUDES = re.compile(
    r"\b(?:so|therefore|thus|hence|but|however|wait|actually|final\w*|answer|verdict|overall|ultimately|"
    r"in (?:conclusion|total|all|short|fact)|conclude|on reflection|correction|making|which means)\b"
)
_ALTERNATIVE = re.compile(
    r"\W*(?:\([^()]*\)\W*)?(?:\b(?:or|and|to|vs|versus)\b|/)\W*(?:(?:maybe|perhaps|possibly) )?"
)
_LIST_ITEM = re.compile(r"^\s*\d{1,2}[.)] +(?=[a-z*])", re.MULTILINE)


class _Claim(NamedTuple):
    answer: str
    incidental: bool
    # It is worded as a conclusion or a correction, and so outranks what came before.
    concludes: bool


def committed_answer(text: str, mentions: Mentions) -> str | None:
    """The marked answer, or else the one asserted. Tags that hold no answer leave the reply without one."""
    is_marked, answer = marked_answer(text, mentions)
    if is_marked or "</answer>" in text or text.lstrip().startswith("<think"):
        return answer
    return _asserted(_claims(text[-_LONGEST:], mentions))


def marked_answer(text: str, mentions: Mentions) -> tuple[bool, str | None]:
    """Whether `<answer>`, `Answer:`, `answer is` or `\\boxed{` marks any answer, and that of the last one."""
    for at, marked in _marked(text):
        if any(True for sentence in _sentences(marked) for _ in mentions(sentence)):
            before = text[max(0, at - _LOOK) : at]
            if _OTHER_MARK.search(before[-20:]) and _MARK.search(before):
                return True, None
            # What follows the first sentence explains it, unless it takes it back.
            first = next((claims for one in _sentences(marked) if (claims := _claims(one, mentions))), [])
            claims = _claims(marked, mentions)
            is_hedged = len(marked.split()) <= 3 * len(claims)
            return True, _asserted(claims) or (None if is_hedged else _asserted(first))
    return False, None


def _marked(text: str) -> Iterator[tuple[int, str]]:
    """From the last to the first. Each ends where the next begins, so the work is linear."""
    end = len(text)
    places = {word: text.rfind(word) for word in ("answer", "boxed")}
    while (at := max(places.values())) >= max(0, len(text) - _LONGEST):
        word = "answer" if places["answer"] == at else "boxed"
        places[word] = text.rfind(word, 0, at)
        if not (mark := _MARK.match(text, at, end)):
            continue
        if mark[0] == "answer>":
            marked = text[mark.end() : end].partition("</answer>")[0]
        else:
            marked = text[mark.end() : min(end, mark.end() + _MARKED_WITHIN)]
            if stop := _MARK_END.search(marked):
                marked = marked[: stop.start() + stop[0][0].isdecimal()]
        # "The answer is" is ordinary prose too, which may be a supposition or be corrected further on.
        if (
            " is" in mark[0]
            and (
                text[mark.end() + len(marked) :].strip()
                or _NOT_ASSERTED.search(re.split(r"[.,!?\n]", text[max(0, at - _LOOK) : at])[-1])
            )
            and not text.endswith("final ", 0, at)
        ):
            continue
        yield at, marked
        end = at


def _sentences(text: str) -> list[str]:
    unnumbered, items = _LIST_ITEM.subn("", text)
    plain = _DECORATION.sub("", (unnumbered if items > 1 else text).replace("’", "'")).replace("_", " ")
    plain = re.sub(r"[.\n]\s*or\b", " or", plain)
    return [" ".join(sentence.split()) for sentence in _SENTENCE.findall(plain)]


def _claims(text: str, mentions: Mentions) -> list[_Claim]:
    claims = []
    for sentence in _sentences(text):
        found = list(mentions(sentence))
        for number, mention in enumerate(found):
            before, after = sentence[max(0, mention.start - _LOOK) : mention.start], sentence[mention.end :]
            clause = _CLAUSE_BREAK.split(before)[-1]
            if _is_set_aside(before, clause, after[:_LOOK]) or (
                sentence.endswith("?") and len(sentence.split()) > 1
            ):
                continue
            if any(
                _are_alternatives(sentence, mention, other)
                for other in found[max(0, number - 1) : number + 2]
            ):
                continue
            since = sentence[found[number - 1].end : mention.start] if number else before
            concludes = _CONCLUDES.search(since) and not _TENTATIVE.search(clause)
            claims.append(_Claim(mention.answer, mention.incidental, bool(concludes)))
    return claims


def _is_set_aside(before: str, clause: str, after: str) -> bool:
    return bool(
        _NOT_ASSERTED.search(clause)
        or _UNKNOWN.search(clause)
        or _DENIED_BEFORE.search(clause)
        or ("would" in clause and _CONDITION.search(before))
        or ("would" in clause and re.match(r" (?:if|had|were)\b", after))
        or _ONLY_NAMED.match(after)
        or _DENIED_AFTER.match(after)
    )


def _are_alternatives(sentence: str, one: Mention, other: Mention) -> bool:
    between = sentence[min(one.end, other.end) : max(one.start, other.start)]
    return one.answer != other.answer and bool(_ALTERNATIVE.fullmatch(between))


def _asserted(claims: list[_Claim]) -> str | None:
    """Where claims disagree, the last holds only if it was reached as a conclusion."""
    claims = [claim for claim in claims if not claim.incidental] or claims
    answer, is_settled = None, True
    for claim in claims:
        if claim.concludes or answer is None:
            is_settled = True
        elif claim.answer != answer:
            is_settled = False
        answer = claim.answer
    return answer if is_settled else None
