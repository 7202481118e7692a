"""The wording by which English marks a decision, a requirement or a fact worth keeping.

In other languages only numbers, names, identifiers and the turns of the conversation count.
"""

import re

from apps.search.analysis import words
from apps.search.english import NUMBER_WORDS


def _any_of(*patterns: str) -> re.Pattern[str]:
    """For text in lower case with plain apostrophes."""
    return re.compile(rf"\b(?:{'|'.join(patterns)})(?!\w)")


OPEN = _any_of(
    r"tbd|todo|to be (?:decided|confirmed)|open (?:question|issue|point)s?|undecided|unresolved",
    r"still (?:need|needs|have|has) to|still (?:open|unclear|waiting|missing|to do)",
    r"(?:haven't|hasn't|not) (?:yet )?(?:decided|confirmed|chosen)|not \w+ yet",
    r"not sure (?:yet|whether|if|which)|decide (?:that )?later|next steps?|left to do|remaining",
    r"torn between|(?:can't|cannot) decide|waiting (?:for|on) \w+ to|blocked (?:on|by)",
)
DECISION = _any_of(
    r"(?:let's|we'll|we will|i'll|we're going to) (?:go with|use|stick|switch|drop|skip|move|book)",
    r"(?:go|going|stick|sticking) with|decided|decisions?|agreed (?:on|to|that)|settled on",
    r"(?:i|we) (?:chose|picked|switched|opted)|instead(?! of)|scrap that|change of plans?",
    r"^actually|^use|^switch|^(?:no|wait),? (?:put|use|make|keep|move|let's)",
    r"changed? (?:my|our) mind|on second thoughts?|sounds better",
    r"(?:i|we)(?:'ve| have)? (?:booked|ordered|signed|cancell?ed)",
    r"we(?:'ll| will) (?:sell|buy|keep|take|ship|launch|hire|postpone|cancel)",
)
REQUIREMENT = _any_of(
    r"must(?! (?:be (?:so|a|an|great|nice|tough|hard|exciting)|have been|feel))|mustn't",
    r"(?:it|they|this|that|we|\w{4,}) (?:should|shouldn't|needs? to|has to|can't|cannot|may not)",
    r"make sure|required|requirements?|constraints?|deadline|budget|allergic|acceptance criteria",
    r"at (?:most|least) \W?\d+|no (?:more|later) than|(?:under|below|within|max|up to) \W?\d+",
    r"^(?:please |and |but |also,? )?(?:don't|do not|never|always|avoid|only|no new|keep the)",
    r"^(?:but|and) no|^no (?!way|worries|problem|prob|doubt|matter|idea|need|one|thanks)[\w-]+ \w+",
    r"(?:i|we) (?:really )?(?:don't|do not) want|^(?:also,? )?i prefer|important(?=:)",
    r"(?:have|spend|afford) (?:about |around |only )?[$€£]\d+",
)
WARNING = _any_of(
    r"warnings?|caution|caveats?|risks?|risky|careful|beware|watch out|note that|gotchas?",
    r"deprecated|breaking change|irreversible|cannot be undone|data loss|non-refundable",
    r"(?:doesn't|does not|didn't|did not|won't|will not) work|still (?:fails?|failing)",
    r"(?:couldn't|could not|didn't|did not|haven't|have not) (?:run|test|tested|verify|verified)",
    r"(?:not|n't) (?:yet )?been (?:run|tested|verified|deployed)|keep in mind that|untested",
    r"(?:didn't|did not) (?:help|fix)",
)
# Meant in earnest, whatever exclamations and pleasantries stand beside it.
STRESSED = _any_of(r"(?:important|warning)(?=:)|must(?: not|n't| never)|don't want|sounds better")
SECTIONS = {
    "open_questions": OPEN,
    "decisions": DECISION,
    "warnings": WARNING,
    "requirements": REQUIREMENT,
}
# The whole sentence is a yes to what was just proposed.
ASSENT = re.compile(
    r"(?:(?:yes|yeah|yep|ok|okay|sure|agreed|fine|perfect|good|sounds good|please|do (?:it|that)|"
    r"go ahead|go for it|let's do (?:it|that))\b[\s,.!]*)+"
)
PROPOSAL = _any_of(
    r"i(?:'d| would)? (?:suggest|recommend|propose|go with)|(?:shall|should) (?:i|we)|want me to",
    r"like me to",
)
OUTCOME = _any_of(
    r"root cause|caused by|because",
    r"the (?:real |actual )?(?:cause|problem|bug|issue|fix) (?:is|was)",
    r"^(?:i(?:'ve| have)? )?(?:fixed|added|removed|renamed|updated|created|changed|moved)",
    r"^booked|^done",
    r"tests? (?:now )?pass(?:es|ed)?|now (?:works|passes|returns|uses)",
)
TIME = _any_of(
    r"yesterday|tomorrow|ago|recently|years?|months?|weeks?|weekend",
    r"(?:last|next|this) (?:night|spring|summer|autumn|fall|winter|mon|tues?|wed|thu|fri|sat|sun)",
    r"(?:mon|tues|wednes|thurs|fri|satur|sun)day|the other day",
    r"january|february|april|june|july|august|september|october|november|december",
)
DEED = _any_of(
    r"(?:i|we)(?:'ve| have)? (?:\w+ly |just |also |even )?"
    r"(?:\w+ed|went|got|took|made|bought|had|met|saw|won|lost|found|began|did|ran|wrote|built)",
    r"my (?:favou?rite|new|own|first)|i (?:prefer|live|work|plan)|i'm (?:planning|working)",
)
SELF = _any_of("i|my|we|our")
NUMBER = _any_of(r"\d[\w.,:]*", *NUMBER_WORDS)
NARRATION = _any_of(r"(?:now |first,? )?(?:let me|i'll (?:start|look|check|read|now)|i can see)")
OFFER = _any_of(r"anything else|any (?:other|more|further) questions|let me know")
REQUEST = _any_of(r"help (?:me|us)|(?:can|could) you|please|i need")
# It cannot be understood without the sentence before.
REFERS_BACK = re.compile(r"(?:it|its|that|they|he|she|this (?:is|was|means)|those|these|so)\b")
# Compared by stem, so "totally", "absolutely" and "definitely" would also mean plain words.
PLEASANTRIES = frozenset(
    words("""
    amazing appreciate awesome bye certainly congrats cool glad good great hear hello hey hi hope
    luck nice ok okay proud really sorry sounds super sure thank welcome wonderful wow yeah yep
    yes""")
)

NAME = re.compile(r"(?<=[a-z,] )[\"'“]?([A-Z][^\W\d]+)|`([^`]+)`|\b([a-z]+(?:_[a-z]+)+)")
URL = r"https?://[^\s<>\"'`)\]\\]{1,300}"
_EXTENSIONS = (
    "c|cc|cfg|cpp|cs|css|csv|docx|go|h|html|ini|ipynb|java|js|json|jsx|kt|md|pdf|php|pptx|py|rb|rs"
    "|sh|sql|swift|tf|toml|ts|tsx|txt|vue|xlsx|xml|yaml|yml"
)
PATH = rf"(?<![\w./~-])(?![A-Z]\w+\.js\b)[\w./~-]{{1,200}}\.(?:{_EXTENSIONS})(?![\w(])"
ARTIFACT = re.compile(f"{URL}|{PATH}")
# A tool call that changes a file. What was only read is no product of the session.
WRITES = re.compile(r"\w*(?:write|edit|patch|create|replace|save)\w*\(", re.IGNORECASE)
WRITTEN = re.compile(r"""(?:path["']:\s*["']|\*\*\* (?:Add|Update) File: )([^"'\\\n]{1,300})""")
