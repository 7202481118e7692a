"""The tree of RFC 6962, kept as the roots of its complete subtrees."""

from collections.abc import Callable, Iterator, Sequence
from hashlib import sha256

HASH_BYTES = 32

Span = tuple[int, int]  # Of leaves: the first, and the one after the last.
Subtree = tuple[int, int]  # A complete one: its last leaf, and its height.
RootOf = Callable[[Subtree], bytes]


def leaf_hash(data: bytes) -> bytes:
    return sha256(b"\x00" + data).digest()


def node_hash(left: bytes, right: bytes) -> bytes:
    return sha256(b"\x01" + left + right).digest()


def fold(roots: Sequence[bytes]) -> bytes:
    """The root over complete subtrees that grow smaller from left to right."""
    if not roots:
        return sha256().digest()
    root = roots[-1]
    for left in reversed(roots[:-1]):
        root = node_hash(left, root)
    return root


class Tree:
    """All that is needed to go on adding leaves: a root for each 1 in the size's binary form."""

    def __init__(self, size: int = 0, roots: Sequence[bytes] = ()) -> None:
        self.size, self.roots = size, list(roots)

    def add(self, data: bytes) -> bytes:
        """Gives the roots of the subtrees that end with this leaf, joined, the lowest first."""
        completed = root = leaf_hash(data)
        rest = self.size
        while rest & 1:
            root = node_hash(self.roots.pop(), root)
            completed += root
            rest >>= 1
        self.roots.append(root)
        self.size += 1
        return completed

    @property
    def root(self) -> bytes:
        return fold(self.roots)


def subtrees(span: Span) -> Iterator[Subtree]:
    """Those that make up a span of a proof, or a whole tree."""
    start, end = span
    while start < end:
        height = (end - start).bit_length() - 1
        start += 1 << height
        yield start - 1, height


def root_of_span(span: Span, root_of: RootOf) -> bytes:
    return fold([root_of(it) for it in subtrees(span)])


def _split(start: int, end: int) -> int:
    return start + (1 << (end - start - 1).bit_length() - 1)


def inclusion_spans(index: int, size: int) -> list[Span]:
    """The spans whose roots prove the leaf, from the leaf upwards."""
    spans, start, end = [], 0, size
    while end - start > 1:
        middle = _split(start, end)
        if index < middle:
            spans.append((middle, end))
            end = middle
        else:
            spans.append((start, middle))
            start = middle
    return spans[::-1]


def consistency_spans(old_size: int, size: int) -> list[Span]:
    spans, start, end = [], 0, size
    while 0 < old_size < end:
        middle = _split(start, end)
        if old_size <= middle:
            spans.append((middle, end))
            end = middle
        else:
            spans.append((start, middle))
            start = middle
    if start:  # Otherwise it is the old root, which the verifier has.
        spans.append((start, end))
    return spans[::-1]


def is_included(data: bytes, index: int, size: int, proof: Sequence[bytes], root: bytes) -> bool:
    spans = inclusion_spans(index, size)
    if not 0 <= index < size or len(spans) != len(proof):
        return False
    found = leaf_hash(data)
    for (start, _), sibling in zip(spans, proof, strict=True):
        found = node_hash(found, sibling) if start > index else node_hash(sibling, found)
    return found == root


def is_consistent(
    old_size: int, old_root: bytes, size: int, root: bytes, proof: Sequence[bytes]
) -> bool:
    spans = consistency_spans(old_size, size)
    if old_size > size or len(spans) != len(proof):
        return False
    if old_size == 0:
        return old_root == fold([]) and (size > 0 or root == old_root)
    steps = list(zip(spans, proof, strict=True))
    old = new = steps.pop(0)[1] if spans and spans[0][1] == old_size else old_root
    for (start, _), sibling in steps:
        if start >= old_size:
            new = node_hash(new, sibling)
        else:
            old, new = node_hash(sibling, old), node_hash(sibling, new)
    return (old, new) == (old_root, root)
