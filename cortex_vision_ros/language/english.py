"""The English words that the grammar knows. Each pattern is a regular expression over lower-case words.

Any word that is not here may be part of a thing's name, and is left to the model.
"""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


ARTICLES = ("a", "an", "the", "some")
DETERMINER = (
    "(?:(?:all|any|one|each|either|both|which|which one) of |all )?(?:the|my|your|our|his|her|their|these|those)"
    "|an?|some|any|this|that|all|every|each|both|whichever|(?:which|what)(?! can (?:i|you|we|be) )"
)
# Nouns that say nothing of a thing.
ANYTHING = "ones?|things?|objects?|items?|stuff|something|anything|everything|whatever"

PEOPLE = "(?:person|people|human|m[ae]n|wom[ae]n|child|children|boy|girl|someone|hand|arm|face)s?"

# Politeness and orders. None of them changes what is sought.
_POLITE = "please|pls|plz|kindly|thanks(?: a lot)?|thank you(?: very much)?|cheers|now|right now|right away|quickly"
OPENING = (
    f"{_POLITE}|(?:hey|hi|hello|ok|okay|dear)(?: there)?(?: ,)?(?: robot| cortex)?|robot ,"
    "|robot(?= (?:please|can|could))"
    "|excuse me|sorry|so|and|then|next ,|first ,|just|also|maybe|possibly|carefully|gently|slowly|,"
    "|(?:do you think|i wonder if|i was wondering if|see if|if) you (?:can|could|would)"
    "|(?:can|could|would|will|may|might) (?:you|u|i|we)(?: mind| be able to| be so kind as to| be kind enough to)?"
    "|(?:would it be|is it) possible (?:for you )?to|do me a favou?r and|let us|let me|help me(?: to)?|try (?:to|and)"
    "|go(?: ahead)?(?: and| to)?(?! for)|come and|you (?:should|must|need to|have to)|your (?:task|job) is to"
    "|(?:i|we) (?:really |just |also )?(?:(?:would|could) (?:really )?(?:like|love|use|prefer|do with)"
    "|will (?:have|take)"
    "|want|need|require|mean|(?:am|are) after|lost|have lost|can not find)(?: you)?"
    "|(?:i am|we are)(?: trying| (?:thirsty|hungry)|(?= looking| searching))"
    "|(?:tell|show) me(?= where| which| what)|do you (?:know|remember)|how about|what about"
)
ORDER = (
    "(?:pick(?:ing)?|lift(?:ing)?) (?:up|out)|(?:take|taking|get|getting|pull|point|single|seek) out|take away"
    "|(?:look|looking|search|searching|reach|go|hunt|ask|scan|check) for|(?:look|point|aim) (?:at|to|towards?)"
    "|(?:focus|zoom in) on|(?:get|take|grab) hold of|turn (?:to|towards?)|hand over|pass over|bring (?:over|back)"
    "|(?:hand|pass|hold|point|spot|track|touch|reach|carry|pack|clear)(?= (?:me|us|the|my|that|this|an?|some\\w*) )"
    "|bring(?:ing)?|fetch(?:ing)?|get(?:ting)?|give|giving|gimme|grab(?:bing)?|grasp(?:ing)?|take|taking|pick(?:ing)?"
    "|lift|find(?:ing)?|locate|show(?:ing)?|handing|passing|retrieve|select|choose|identify|detect|collect|remove"
    "|lend|have(?! you)|see|use"
    "|(?:where|when) (?:did|have|do|can) (?:you|i|we) (?:last )?(?:see|seen|spot|leave|left|put|find|notice|have)"
    "|where (?:you|i|we) (?:last )?(?:saw|left|put)|where (?:is|are|was|were)|where|(?:is|are) there|do you have"
    "|(?:do|did|have) you (?:seen?|found|got)|(?:which|what) (?:is|are)"
)
ORDER_WITH_A_DESTINATION = "(?:put|place|move|set|drop|stack|throw|toss)(?= (?:the|my|that|this|an?|some\\w*) )"
RECIPIENT = "(?:for |to )?(?:me|us|him|her(?= (?:the|an?|some\\w*) ))"
CLOSING = (
    f"{_POLITE}|,|for (?:me|us)|(?:over |back )?to (?:me|us|the (?:kitchen|table|desk|sink|bin))"
    "|(?:over )?here|(?:over )?there|(?:will|would|can|could) you"
    "|if you (?:can|could|would|please|do not mind)|when you (?:can|get a chance|have a moment)|asap|again|anywhere"
    "|, robot|(?:last )?seen(?: last)?|last(?: time)?|carefully|gently|slowly|instead|is|are|was|were|located|gone"
    "|(?:that |which )?(?:you|i) (?:can |last )?(?:see|saw|find)|in (?:view|sight|the (?:image|picture|scene|room))"
)
# Only after an order, since "7 up" and "take away" are names too.
CLOSING_OF_AN_ORDER = "up|over|out|away|back|down"
# A second order about the same thing.
FURTHER_ORDER = (
    "(?:, )?(?:and then|and|then|,) (?:please )?(?:bring|put|place|give|hand|pass|take|move|drop|set|hold|lift|pick"
    "|throw|carry|grab|grasp|fetch|get|show) (?:it|them)(?: \\S+)*"
)

_VERY = "(?:(?:just|directly|immediately|right|straight|slightly|somewhere|further|farther|a bit|a little|over|off) )?"
_SIDE = "(?: hand)?(?: side)?"
_US = "(?:me|you|us|yourself|the (?:robot|viewer))"
_VIEWER = f"(?:{_US}|the camera)"  # only for near and far, since a camera may also be on the table
_PLACE = (
    "(?:the|this|that|my|your|our) (?:kitchen |dining |coffee |work |wooden )?(?:table(?: ?top)?|desk|counter(?:top)?"
    "|worktop|(?:work)?bench|shelf|conveyor(?: belt)?|belt|surface|workspace|pile|heap|row|group|bunch|lot"
    "|scene|image|picture|frame|view)"
)
_OF_ALL = f"(?: (?:of|on|in) {_PLACE})?"
_AT = "(?:(?:over )?(?:on|at|to|in|towards?|from) )"
_MOST = "(?:far|very|extreme|farthest|furthest|most|all the way)"

VIEWER = _VIEWER
# What a robot sees but does not take for an object, so that nothing can be placed by it.
SURROUNDINGS = _words(
    "table tabletop desk counter worktop bench shelf conveyor floor ground wall ceiling door window room kitchen corner"
    " edge side bin tote drawer cupboard cabinet fridge sink"
)
# Where everything is. Supports have no names, so these are not checked.
SETTING = f"(?:on|on top of|in|inside|from|off|off of|out of|at) {_PLACE}|(?:in front of|before) {_US}|of (?:them )?all"

# Between a thing and the one that is named next. The first that matches is taken.
RELATIONS = {
    "left of": f"{_VERY}{_AT}?(?:the )?(?:immediate )?left{_SIDE} (?:of|from|to)|leftwards? of",
    "right of": f"{_VERY}{_AT}?(?:the )?(?:immediate )?right{_SIDE} (?:of|from)|rightwards? of",
    "in front of": f"{_VERY}(?:(?:in|at the|to the|on the) front of|infront of|ahead of|before|on the near side of)",
    "behind": f"{_VERY}(?:behind|beyond|(?:in|at the|to the) (?:back|rear) of|on the (?:far|other) side of)",
    "between": f"{_VERY}(?:(?:in )?between|in the middle of|(?:halfway|midway|sandwiched) between|flanked by)",
    "beside": f"{_VERY}(?:next to|beside|alongside|near(?: to)?|nearby|close (?:to|by)|adjacent to|by the side of"
    "|(?:at|to) the side of|by|neighbou?ring|touching|(?:up )?against)",
    "on": f"{_VERY}(?:on top of|on the top of|atop|upon|onto|on|off(?: of)?)",
    "above": f"{_VERY}(?:above|over|higher (?:up )?than)",
    "in": f"{_VERY}(?:inside(?: of)?|within|into|in|out of)",
    "on or in": "from",
    "under": f"{_VERY}(?:under|underneath|beneath)",
    "below": f"{_VERY}(?:below|lower (?:down )?than)",
    "holding": "holding|containing|contains|holds",
    "away from": "far (?:away )?from|away from",
    "bigger than": "(?:bigger|larger) than",
    "smaller than": "(?:smaller|littler|tinier) than",
    "taller than": "taller than",
    "shorter than": "shorter than",
    "longer than": "longer than",
    "wider than": "(?:wider|broader|thicker|fatter) than",
    "narrower than": "(?:narrower|thinner|slimmer) than",
    "nearer than": f"(?:nearer|closer)(?: to {_VIEWER})? than",
    "farther than": f"(?:farther|further)(?: away| back)?(?: from {_VIEWER})? than",
}
# "The bowl with a ball in it": how the bowl stands to the ball.
CONVERSES = {
    "holding": "in it|inside(?: of)? it|inside",
    "under": "on top of it|on top|on it",
    "on": "(?:under|underneath|beneath) it|underneath",
    "beside": "(?:next to|beside|near|by) it",
    "in front of": "behind it",
    "behind": "in front of it",
    "right of": "(?:on|to) its left|(?:on the |to the )?left of it",
    "left of": "(?:on|to) its right|(?:on the |to the )?right of it",
}
DISTANCES_FROM = {
    "nearest": "(?:nearest|closest|nearer|closer)(?: to)?",
    "farthest": "(?:farthest|furthest|farther|further|most distant)(?: away)? from",
}


def _side(side: str) -> str:
    return f"{side} ?most|(?:{_MOST} |farther |further )?{side}(?: hand)?"


# Before the noun, or after "is the".
EXTREMES = {
    "leftmost": _side("left"),
    "rightmost": _side("right"),
    "nearest": "nearest|closest|nearer|closer|near|nearby|front ?most|foremost|front",
    "farthest": "(?:farthest|furthest|farther|further|far)(?: away| back)?|(?:most |more )?distant|faraway"
    "|(?:back|rear|hind) ?most|back|rear",
    "biggest": "biggest|largest|bigger|larger|bulkiest|hugest",
    "smallest": "smallest|tiniest|littlest|smaller|tinier",
    "tallest": "tallest|taller",
    "shortest": "shortest|shorter|least tall",
    "longest": "longest|longer",
    "widest": "widest|wider|broadest|thickest|thicker|fattest",
    "narrowest": "narrowest|narrower|thinnest|thinner|slimmest|slimmer|skinniest",
    "flattest": "flattest|flatter",
    "highest": "highest|higher|top ?most|upper ?most|upper|top",
    "lowest": "lowest|lower|bottom ?most|bottom",
    "middle": "middle|central|cent(?:re|er)(?: ?most)?",
}


def _place(side: str) -> str:
    beside_viewer = f"(?: (?:of|from) {_US})?"
    return (
        f"(?:{_MOST} |farther |further )?{_AT}?(?:the |your |my )?(?:{_MOST} )?{side}(?: ?most)?{_SIDE}"
        f"(?: end| edge)?{_OF_ALL}{beside_viewer}"
    )


# After the noun, with no other thing named.
PLACES = {
    "leftmost": _place("left"),
    "rightmost": _place("right"),
    "nearest": f"(?:nearest|closest|nearer|closer|near|close)(?: to)? {_VIEWER}|next to {_US}"
    "|up front|at the near end|in the foreground"
    f"|(?:nearest|closest) to the front|{_place('front')}",
    "farthest": f"(?:farthest|furthest|farther|further|far|most distant)(?: away| off)? from {_VIEWER}|in the distance"
    "|at the far (?:end|side)"
    f"|in the background|{_place('(?:back|rear)')}",
    "highest": f"highest up|{_place('top')}",
    "lowest": f"lowest down|{_place('bottom')}",
    "middle": f"(?:in|at) the (?:very )?(?:middle|cent(?:re|er)){_OF_ALL}",
}
# These only sort the answers.
SIZES = {"biggest": "big|large|huge|giant", "smallest": "small|little|tiny", "tallest": "tall", "shortest": "short"}
ORDINALS = {1: "first|1st", 2: "second|2nd", 3: "third|3rd", 4: "fourth|4th", 5: "fifth|5th", 6: "sixth|6th"}
A_RELATION = f"(?:{'|'.join(RELATIONS.values())})"
A_PLACE = f"(?:{'|'.join(PLACES.values())}|{SETTING})"

NUMBER = "two|three|four|five|six|[2-6]"
MEASURE_WORD = "(?:pieces?|pairs?|bits?|kinds?|sorts?|types?) of"
# A purpose says more than these do.
VAGUE_NOUNS = _words("tool utensil device implement instrument container vessel gadget")
# These are parts of a thing, even where they are "on it".
MARKS = _words("label logo picture photo drawing pattern text writing word words letters dots spots stripes lid cap")
# What a thing can be said not to be. The model is too unsure of other adjectives.
MATERIALS = "wooden|wood|metal|metallic|plastic|glass|paper|cardboard|ceramic|rubber|striped|spotted|transparent|clear"

# Words that only join a clause to its noun.
LINK = (
    "(?:that |which )?(?:you|i) (?:can )?(?:see|saw)|(?:that |which )?(?:i|you|we) (?:left|put)"
    "|(?:that|which|who)(?: is| are| was| were)?|the one|one|currently|also"
    "|sitting|standing|lying|laying|resting|leaning|located|placed|positioned|situated|stacked|hidden|hiding|kept"
    "|sits|stands|lies|rests|looks|seems|appears"
)
# These end the description of a landmark, and go on with the thing that is sought.
JOINT = ",|and|but(?= not| that| which| is)|is|are|it is"
NOT = "not|does not(?= look| seem)|neither|nor"
EXCEPT = (
    "but(?= (?:the|an?|my) )|anything but|except(?: for)?|other than|apart from|besides|aside from|excluding"
    "|rather than|instead of|unlike"
    "|(?:of |in )?(?:any|a|some|another)(?: other| different)? colou?r (?:but|except|other than|than|from)"
)
USE = (
    "(?:that |which )?(?:i|you|we|one|people)(?: can| could| would| might| may)?(?: use(?= to| for))?"
    "|(?:that |which )?(?:is |are |can be )?(?:used|useful|good|meant|made|suitable)(?= to| for)"
    "|(?:what|which) can (?:(?:i|you|we)(?: use(?= to| for))?|be used)"
    "|(?:with|from|in|on) which(?= to)|(?:that|which) (?:can|could)"
)
SUBJECTS = ("i", "you", "we", "one", "people")
# A purpose may end in one of these: "to write with".
USE_PARTICLES = _words("with from in on into out of up off down together at for my the a an some your it")
PART = "with|of|about|wearing|(?:that |which )?(?:has|have)|having|made (?:of|from|out of)"
LETTERING = "(?:that |which )?(?:says|reads)|saying|labell?ed|marked|called|named|titled"

COLOURS = {
    "red": "red|reddish|crimson|scarlet|maroon|burgundy",
    "orange": "orange|orangey|orangish",
    "yellow": "yellow|yellowish",
    "green": "green|greenish",
    "blue": "blue|bluish|navy blue|navy|azure",
    "teal": "teal|turquoise|cyan|aqua",
    "purple": "purple|purplish|violet|lilac|mauve",
    "pink": "pink|pinkish|magenta",
    "brown": "brown|brownish",
    "black": "black",
    "white": "white|whitish",
    "grey": "gr[ae]y|gr[ae]yish",
    "gold": "gold|golden",
    "silver": "silver|silvery",
    "beige": "beige|tan|cream(?= colou?red)",
}
SHADE = "(?:light|dark|bright|pale|deep|mostly|all|plain) "
COLOURED = "colou?red|in colou?r|colou?r"
COLOUR_PHRASES = {name: f"(?:{SHADE})*(?:{words})(?: (?:{COLOURED}))?" for name, words in COLOURS.items()}
A_COLOUR = f"(?:{'|'.join(COLOUR_PHRASES.values())})"

# Names that hold a word of the grammar, or a colour that the thing need not have.
COMPOUNDS = (
    "orange (?:juice|soda|squash|marmalade|jam|fruit|peel)|(?:green|black|white) tea|(?:red|white) wine|black pepper"
    "|(?:brown|white) (?:sugar|rice|bread|chocolate)|(?:green|black|red|white) beans|black coffee|blue cheese|red bull"
    "|earl gr[ae]y|white ?board|black (?:and|&) decker|(?:7|seven|make|pop|pick) up(?= (?:can|bottle|bag|book|truck))"
    "|(?:7|seven) up|top hat|(?:tank|spinning|bottle|lap) top|back ?pack|right angle|(?:cuff|chain) links?|big mac"
    "|(?:coffee|tea|pea|laundry|detergent) pods?|head (?:and|&) shoulders|take (?:away|out)(?= (?:box|cup))"
    "|to go(?= (?:cup|mug|box))|post it|cheez it|(?:roll|clip|stick) on(?= (?!the|an? |my|top))|in ear|\\d in 1|no \\d+"
    "|(?:ice|guitar|tooth) pick|first aid"
)
# A text that a program sends in place of a request.
NO_NAMES = _words("null none nil nan undefined unknown true false n/a nothing nobody void error yes no stop cancel")

# The grammar must have used each of these. Left in a name, the model would pass over it, and find the wrong thing.
FUNCTION_WORDS = NO_NAMES | _words(
    """
    a an any the my your our his her their its this that these those
    which what who whose whom where when why how whether
    i me you we us he she him it they them itself each every both either neither another other others else same
    is are was were be been being am does did has have had will would could should shall must might
    not never nor without except but and or if unless because so than then as while until also only too very
    about above across after against along alongside amid among amongst around at atop before behind below beneath
    beside besides between beyond by down during for from in inside into like near next of off on onto opposite out
    outside over past through to toward towards under underneath unlike up upon versus via with within
    left right front back rear middle centre center closest nearest farthest furthest closer nearer farther further
    more most less least fewer best worst better worse last first second third fourth fifth sixth previous former latter
    two three four five six seven eight nine ten several many few half here there please
    north south east west diagonal diagonally clockwise anticlockwise upside facing pointing touching surrounding
    surrounded covering covered blocking hiding hidden adjacent apart away leftmost rightmost outermost innermost
    heavier lighter darker brighter newer older cheaper cleaner dirtier fuller emptier rounder softer harder
    favourite favorite similar different something anything everything ,
    """
)
# Any other word that ends in "est" is taken for a superlative.
NOUNS_IN_EST = _words(
    "chest vest nest test pest forest crest rest armrest headrest footrest backrest zest harvest guest west quest"
    " request contest digest everest honest interest conquest priest"
)
