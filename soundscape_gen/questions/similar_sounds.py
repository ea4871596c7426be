"""Whether a listener could take one sound for another, as far as their English captions tell."""

from functools import lru_cache

from soundscape_gen.formats.words import words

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
bee wasp hornet fly mosquito insect buzz; cricket grasshopper cicada locust insect; frog toad croak;
bell chime gong doorbell; beep bleep blip buzzer alarm; siren ambulance police firetruck alarm;
horn foghorn honk klaxon; phone telephone ringtone; knock tap hammer thud thump bang; click tick clock;
clap applause; cheer crowd applause; gun gunshot gunfire rifle pistol firework explosion blast bang;
thunder thunderstorm lightning explosion rumble; rain drizzle shower downpour; wave surf ocean sea;
water stream river brook splash drip gurgle bubble; wind breeze gust whoosh; fire campfire flame crackle;
engine motor car truck lorry bus motorcycle tractor; chainsaw saw drill mower lawnmower;
helicopter plane airplane aeroplane aircraft jet; train tram subway locomotive; footstep step walk;
glass clink shatter; drum snare tom bongo; baby infant toddler; laugh laughter chuckle giggle snicker;
cough sneeze throat; sigh breath gasp yawn exhale; cry sob scream shriek wail; grunt groan moan
"""
_WORDS = [frozenset(family.split()) for family in _FAMILIES.split(";")]
_KNOWN = frozenset().union(*_WORDS)


def is_telling(caption: str) -> bool:
    return bool(_stems(caption))


def are_alike(caption: str, other: str) -> bool:
    """They share a quarter of the shorter one's words, or name sources of one family."""
    ours, theirs = _stems(caption), _stems(other)
    is_worded_alike = len(ours & theirs) >= _ALIKE_SHARE * min(len(ours), len(theirs))
    return is_worded_alike or bool(_families(caption) & _families(other))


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
