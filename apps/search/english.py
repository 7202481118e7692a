"""What the stemmer does not know of English."""


def _words(text: str) -> list[str]:
    return text.split()


# Words that say how something is asked, not what about. Contractions split at the apostrophe.
FUNCTION_WORDS = frozenset(
    _words("""
    a about after again all also am an and any are aren as at be because been before being both
    but by can could couldn d did didn do does doesn doing don during each for from had hadn has
    hasn have haven having he her here hers herself him himself his how i if in into is isn it its
    itself just ll m many me might much must my myself no nor not of on onto or our ours re s
    shall she should shouldn so some such t than that the their theirs them themselves then there
    these they this those to too us ve very was wasn we were weren what when where whether which
    while who whom whose why will with would wouldn you your yours yourself""")
)

TIME_WORDS = """
    ago last next since recently yesterday today tonight tomorrow day week weekend month year
    monday tuesday wednesday thursday friday saturday sunday january february march april june
    july august september october november december"""

NUMBER_WORDS = _words("two three four five six seven eight nine ten twice first second third")

# Forms that are common words in their own right, such as "left" and "bit", are not listed.
IRREGULAR = {
    form: base
    for base, *forms in (
        entry.split("/")
        for entry in _words("""
        become/became begin/began/begun break/broke/broken bring/brought build/built buy/bought
        catch/caught child/children choose/chose/chosen come/came draw/drew/drawn
        drink/drank/drunk drive/drove/driven eat/ate/eaten fall/fell/fallen feed/fed feel/felt
        fight/fought find/found fly/flew/flown foot/feet forget/forgot/forgotten
        freeze/froze/frozen get/got/gotten give/gave/given go/goes/went/gone grow/grew/grown
        hear/heard hide/hid/hidden hold/held index/indices keep/kept know/knew/known learn/learnt
        lend/lent lose/lost make/made man/men mean/meant meet/met mouse/mice pay/paid
        ride/rode/ridden run/ran say/said see/saw/seen seek/sought sell/sold send/sent
        sing/sang/sung sit/sat sleep/slept speak/spoke/spoken spend/spent stand/stood
        steal/stole/stolen swim/swam/swum take/took/taken teach/taught tell/told think/thought
        throw/threw/thrown tooth/teeth understand/understood wake/woke/woken wear/wore/worn
        win/won woman/women write/wrote/written""")
    )
    for form in forms
}
