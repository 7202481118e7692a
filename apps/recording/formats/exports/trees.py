"""Parts a tree of messages into its active branch and the others. Depth reaches thousands."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from apps.recording.formats.conversation import Turn
from apps.recording.formats.exports.chat import Branch, Chat


class Node(NamedTuple):
    parent: str
    turns: list[Turn]


def fill(chat: Chat, nodes: Mapping[str, Node], leaf: str) -> None:
    """Without a `leaf` that is in the tree, the newest one ends the active branch."""
    children = defaultdict(list)
    for name, node in nodes.items():
        children[node.parent if node.parent in nodes else None].append(name)
    path: dict[str, None] = {}
    name = leaf if leaf in nodes else _newest_leaf(nodes, children)
    while name in nodes and name not in path:
        path[name] = None
        name = nodes[name].parent
    forks, last = [(name, "") for name in children[None] if name not in path], ""
    for name in reversed(path):
        if turns := nodes[name].turns:
            chat.turns += turns
            last = turns[-1].source_id
        if len(children[name]) > 1 or name == next(iter(path)):
            forks += [(child, last) for child in children[name] if child not in path]
    seen = set(path)
    _add_branches(chat, nodes, children, forks, seen)
    if len(seen) < len(nodes):  # Their links form a loop.
        _add_branches(chat, nodes, children, [(name, "") for name in nodes], seen)


def _add_branches(
    chat: Chat,
    nodes: Mapping[str, Node],
    children: Mapping[str | None, list[str]],
    forks: list[tuple[str, str]],
    seen: set[str],
) -> None:
    for name, follows in forks:  # It grows as branches fork again.
        turns: list[Turn] = []
        while name not in seen:
            seen.add(name)
            turns += nodes[name].turns
            *others, name = children[name] or [name]
            forks += [(other, turns[-1].source_id if turns else follows) for other in others]
        if turns:
            chat.branches.append(Branch(follows, turns))


def _newest_leaf(nodes: Mapping[str, Node], children: Mapping[str | None, list[str]]) -> str:
    """A leaf without a time has that of the nearest message above it. A tie goes to the later."""
    order = {name: index for index, name in enumerate(nodes)}
    leaves = []
    waiting = [(name, 0.0, 0) for name in children[None]]
    for name, time, depth in waiting:
        turns = nodes[name].turns
        if turns and turns[-1].provider_timestamp:
            time = turns[-1].provider_timestamp.timestamp()
        waiting += [(child, time, depth + 1) for child in children[name]]
        if not children[name]:
            leaves.append((time, depth, order[name], name))
    return max(leaves)[-1] if leaves else next(reversed(order), "")
