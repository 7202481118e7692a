from typing import NamedTuple


class Preset(NamedTuple):
    statement: str
    wire: str


EVERYDAY = {
    "in_a_hurry": Preset("I’m in a hurry", "‖⚡pressured:4"),
    "not_feeling_well": Preset("I’m not feeling well", "‖🩺unwell:3"),
    "too_many_options": Preset("Too many options", "‖🧠overloaded:4"),
    "bad_news": Preset("I’ve just had bad news", "‖💭tense:5"),
    "executive_dysfunction": Preset("Executive dysfunction day", "‖🧠foggy:4|🔋depleted:3"),
    "recovering": Preset("I’m recovering from surgery", "‖🩺recovering:2"),
}
