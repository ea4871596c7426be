"""How a question names a sound or quotes a turn, and which sounds a listener could confuse."""

import re
from collections.abc import Iterator
from functools import lru_cache

from soundscape_gen.formats.words import words

_PREAMBLE = re.compile(
    r"(?:(?:the|this) (?:audio|clip|recording)(?: clip)? (?:features|contains|captures|consists of|is of) )?"
    r"(?:(?:this is |it is )?(?:(?:the|an?) )?(?:sounds?|noises?|recording|audio) of )?",
    re.IGNORECASE,
)
# Not after an initial or a title, such as "J." or "Mrs.".
_SENTENCE_END = re.compile(
    r"(?<!\b[A-Z]\.)(?<!\b[MDSJ][rst]\.)(?<!\b(?:Mrs|Sra|Mme)\.)(?<!\.\.)(?<=[.!?])\s+(?![a-z])|(?<=[。！？])"
)
_CLAUSE_END = re.compile(r"(?<=[,;:])\s+|(?<=[，；])")
QUOTED_WORDS = range(3, 26)
_EDGES = " .…,;:。，；"
_LONGEST_PHRASE = 7
_CLAUSE = re.compile(
    r"[,;:]|\b(?:is|are|was|were|has|have|can|as|while|then|there|it|this|they|some(?:one|body|thing)?)\b",
    re.IGNORECASE,
)
_VERBS = """bark beep bleat blow bray break burn buzz call cheer chime chirp clap click close cluck cough
crackle crash creak croak crow drip fall flow growl hiss honk hoot howl hum idle knock laugh meow moo neigh
open pass play pour purr quack rev ring roar roll rumble run scream shatter shout sigh sing slam sneeze speak
splash squeak talk tap tick wail walk whistle"""
# Such as "hisses": "hissing", "idles": "idling" and "claps": "clapping".
_GERUNDS = {
    re.sub("(s|z|sh)$", r"\1e", verb) + "s": re.sub("^([^aeiou]+[aeiou]([mnpv]))$|e$", r"\1\2", verb) + "ing"
    for verb in _VERBS.split()
} | {"cries": "crying"}


def sound_name(caption: str) -> str:
    """Its first sentence, without an opening such as "The sound of"."""
    return _split_caption(caption)[1]


def sound_phrase(caption: str) -> str:
    """Such as `the sound of “a goat”`, or `the sound “A dog barks”`."""
    preamble, name = _split_caption(caption)
    return f"the sound of “{name}”" if preamble else f"the sound “{name}”"


@lru_cache(maxsize=4096)
def everyday_phrase(caption: str) -> str:
    """Such as "the crying baby" or "the dog barking". A sentence that we can't turn so is quoted."""
    preamble, name = _split_caption(caption)
    first, *rest = name.split() or [""]
    has_article = bool(rest) and first.lower() in ("a", "an", "the")
    said = rest if has_article else [first.lower() if first.istitle() else first, *rest]
    if not preamble:
        for at in range(1, len(said)):
            # "A dog barks", and "birds chirp".
            verb = f"{said[at]}s" if re.search("[^s]s$|^people$", said[at - 1]) else said[at]
            said[at] = _GERUNDS.get(verb, said[at])
    # Any other word in -s may be a verb too, unless it ends a bare label such as "sea waves".
    doubtful = [] if preamble else said[1:] if has_article else said[1:-1]
    if (
        len(said) > _LONGEST_PHRASE
        or _CLAUSE.search(name)
        or any(re.search("[^su]s$|ed$", word) for word in doubtful)
    ):
        return f"the sound described as “{name}”"
    return f"the {' '.join(said)}"


def quotations(transcription: str, language: str | None) -> Iterator[str]:
    """Its whole sentences, and the whole clauses of those that are too long."""
    for sentence in _SENTENCE_END.split(transcription):
        is_long = len(words(sentence, language)) > QUOTED_WORDS[-1]
        for part in _CLAUSE_END.split(sentence) if is_long else [sentence]:
            if len(words(part, language)) in QUOTED_WORDS:
                yield quotable(part)


@lru_cache(maxsize=4096)
def _split_caption(caption: str) -> tuple[str, str]:
    sentence = quotable(_SENTENCE_END.split(caption.replace("_", " "))[0])
    preamble = _PREAMBLE.match(sentence)
    assert preamble
    return preamble[0], sentence[preamble.end() :]


def quotable(text: str) -> str:
    """Without quotation marks of its own, whose other half may lie outside it."""
    return re.sub('["“”]', "", text).strip(_EDGES)


_ALIKE_SHARE = 0.25
_STEM_LETTERS = 4
_VAGUE = """a an and are as at be being by can each for from has heard in into is it its of on one once or
over that the then there this three times to twice two while with audio background clip noise recording sound
sounds synthesised synthesized"""
_VAGUE_WORDS = frozenset(_VAGUE.split())
# Sources that sound alike, or that few listeners can tell apart by name. A word may be in several families.
_FAMILIES = """
goat sheep lamb ram ewe bleat baa; cow bull calf ox cattle bison buffalo yak moo;
deer doe stag elk moose caribou reindeer antelope; horse pony mare stallion
donkey mule zebra neigh whinny bray;
camel dromedary llama alpaca;
pig hog boar sow piglet oink hippo hippopotamus; dog puppy hound wolf coyote fox jackal bark howl yelp;
cat kitten meow miaow purr; lion tiger leopard panther jaguar cougar bear roar growl;
ape monkey chimp chimpanzee gorilla baboon gibbon; whale orca dolphin porpoise;
mouse mice rat squirrel hamster beaver ferret badger rodent squeak; koala wombat;
duck drake mallard goose geese gander swan quack; hen chicken rooster cock cockerel chick turkey cluck;
crow raven rook magpie vulture caw; gull seagull heron penguin seabird; owl cuckoo dove pigeon hoot coo;
bird birdsong songbird blackbird sparrow robin finch thrush nightingale canary toucan parrot chirp tweet;
bee wasp hornet fly mosquito insect buzz hum; cricket grasshopper cicada locust insect; frog toad croak;
bell chime gong doorbell; beep bleep blip buzzer alarm; siren ambulance police firetruck alarm;
horn foghorn honk klaxon; phone telephone ringtone; knock tap hammer thud thump bang; click tick clock;
clap applause; cheer crowd applause; gun gunshot gunfire rifle pistol firework explosion blast bang;
thunder thunderstorm lightning explosion rumble; rain drizzle shower downpour; wave surf ocean sea;
water stream river brook splash drip gurgle bubble; wind breeze gust whoosh; fire campfire flame crackle;
engine motor car truck lorry bus motorcycle tractor hum; chainsaw saw drill mower lawnmower hum;
helicopter plane airplane aeroplane aircraft jet hum; train tram subway locomotive; footstep step walk;
glass clink shatter; drum snare tom bongo; baby infant toddler; laugh laughter chuckle giggle snicker;
cough sneeze throat; sigh breath gasp yawn exhale; cry sob scream shriek wail; grunt groan moan pain hum;
rain wave surf water; speech speak talk voice conversation man woman people;
music song melody tune sing guitar piano violin flute trumpet drum instrument
"""
_WORDS = [frozenset(family.split()) for family in _FAMILIES.split(";")]
_KNOWN = frozenset().union(*_WORDS)


def is_telling(caption: str) -> bool:
    return bool(_stems(caption))


@lru_cache(maxsize=2**14)
def are_alike(caption: str, other: str) -> bool:
    """They are worded alike, or name sources of one family."""
    return are_worded_alike(caption, other) or bool(_families(caption) & _families(other))


def are_worded_alike(text: str, other: str) -> bool:
    """They share a quarter of the shorter one's words."""
    ours, theirs = _stems(text), _stems(other)
    return len(ours & theirs) >= _ALIKE_SHARE * min(len(ours), len(theirs))


@lru_cache(maxsize=4096)
def _stems(caption: str) -> frozenset[str]:
    return frozenset(word[:_STEM_LETTERS] for word in words(caption) if word not in _VAGUE_WORDS)


@lru_cache(maxsize=4096)
def _families(caption: str) -> frozenset[int]:
    forms = set()
    for word in words(caption):
        roots = {word.removesuffix(ending) for ending in ("", "s", "es", "ed", "ing")}
        # "mooing", "gurgling", "clapping"; and else the end of a compound, as in "mountaingoat".
        changed = {
            form for root in roots - {word} for form in (f"{root}e", root[:-1] * (root[-1:] == root[-2:-1]))
        }
        forms |= (roots | changed) & _KNOWN or {root[at:] for root in roots for at in range(3, len(root) - 3)}
    return frozenset(number for number, family in enumerate(_WORDS) if family & forms)
