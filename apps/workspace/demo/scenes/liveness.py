"""A word on how the person is changes their agent's manner and no rule, and then fades."""

from apps.context.payloads.state import StateChange
from apps.context.services import state
from apps.workspace.demo.sample import Sample

TRY = (
    "Liveness: on How I am now, press “I’m in a hurry”. The next brief asks for brevity, keeps "
    "every rule, and is back to normal within the hour."
)


def play(sample: Sample) -> None:
    """She is at home and a little tired, so that the page has something that fades."""
    state.change(sample.person, StateChange.read({"wire": "📍🏡‖🔋low_energy:2"}))
