from base64 import b64decode
from datetime import UTC, datetime
from hashlib import sha256, sha512

import pytest
import rfc8785
from hypothesis import given
from hypothesis import strategies as st

from apps.audit.protocol import entries, merkle, vcp_chain
from apps.audit.protocol.notes import BadNote, Key, Signer


def split(count):
    return max(2**it for it in range(count.bit_length()) if 2**it < count)


def naive_root(leaves):
    if len(leaves) < 2:
        return sha256(b"".join(b"\x00" + it for it in leaves)).digest()
    k = split(len(leaves))
    return sha256(b"\x01" + naive_root(leaves[:k]) + naive_root(leaves[k:])).digest()


def naive_path(index, leaves):
    if len(leaves) == 1:
        return []
    k = split(len(leaves))
    if index < k:
        return [*naive_path(index, leaves[:k]), naive_root(leaves[k:])]
    return [*naive_path(index - k, leaves[k:]), naive_root(leaves[:k])]


def naive_consistency(old, leaves, is_known=True):
    if old == len(leaves):
        return [] if is_known else [naive_root(leaves)]
    k = split(len(leaves))
    if old <= k:
        return [*naive_consistency(old, leaves[:k], is_known), naive_root(leaves[k:])]
    return [*naive_consistency(old - k, leaves[k:], False), naive_root(leaves[:k])]


def grown(leaves):
    tree = merkle.Tree()
    stored = [tree.add(it) for it in leaves]

    def roots(spans):
        def root_of(subtree):
            return stored[subtree[0]][32 * subtree[1] :][:32]

        return [merkle.root_of_span(it, root_of) for it in spans]

    return tree, roots


def spoiled(proof):
    yield [*proof, bytes(32)]
    for place in range(len(proof)):
        yield proof[:place] + proof[place + 1 :]
        yield [*proof[:place], bytes(32), *proof[place + 1 :]]


places = st.integers(1, 140).flatmap(
    lambda size: st.tuples(st.integers(0, size - 1), st.just(size))
)


def test_the_trees_vectors():
    assert grown([b"a", b"b", b"c"])[0].root.hex().startswith("36642e73c2540ab1")
    assert merkle.Tree().root == sha256(b"").digest()


@given(places)
def test_inclusion_agrees_with_a_naive_tree(place):
    index, size = place
    leaves = [b"%d" % it for it in range(size)]
    tree, roots = grown(leaves)
    proof = roots(merkle.inclusion_spans(index, size))
    assert (tree.root, proof) == (naive_root(leaves), naive_path(index, leaves))
    assert merkle.is_included(leaves[index], index, size, proof, tree.root)
    assert not merkle.is_included(b"other", index, size, proof, tree.root)
    for other in {-1, index + 1, index ^ 1, size}:
        assert not merkle.is_included(leaves[index], other, size, proof, tree.root)
    assert not any(
        merkle.is_included(leaves[index], *place, it, tree.root) for it in spoiled(proof)
    )


@given(places)
def test_consistency_agrees_with_a_naive_tree(place):
    old, size = place[0] + 1, place[1]
    leaves = [b"%d" % it for it in range(size)]
    tree, roots = grown(leaves)
    proof, old_root = roots(merkle.consistency_spans(old, size)), naive_root(leaves[:old])
    assert proof == naive_consistency(old, leaves)
    assert merkle.is_consistent(old, old_root, size, tree.root, proof)
    assert merkle.is_consistent(0, naive_root([]), size, tree.root, [])
    assert not merkle.is_consistent(old, bytes(32), size, tree.root, proof)
    assert not merkle.is_consistent(old, old_root, size, bytes(32), proof)
    assert not any(
        merkle.is_consistent(old, old_root, size, tree.root, it) for it in spoiled(proof)
    )


def test_a_proof_in_a_million_leaves_reads_a_few_dozen():
    for spans in (merkle.inclusion_spans(1, 2**20 - 1), merkle.consistency_spans(3, 2**20 - 1)):
        assert len([it for span in spans for it in merkle.subtrees(span)]) <= 40


def test_a_checkpoint_is_a_c2sp_note_and_other_signers_are_passed_over():
    signer, witness = Signer("example.org/log", bytes(32)), Signer("witness", bytes(range(32)))
    key, note = Key.read(signer.key.text), signer.checkpoint(3, b"r" * 32)
    origin, size, root, blank, signature, end = note.split("\n")
    assert (origin, size, b64decode(root), blank, end) == (key.name, "3", b"r" * 32, "", "")
    key_id = sha256(b"example.org/log\n\x01" + key.public).digest()[:4]
    assert signer.key.text.split("+")[:2] == [origin, key_id.hex()]
    assert signature.startswith(f"— {origin} ")
    assert b64decode(signature.split()[2])[:4] == key_id
    cosigned = witness.sign(key.open(note)) + signature + "\n"
    for saved in (note, cosigned, note.strip(), note.replace("\n", "\r\n")):
        assert key.checkpoint(saved).size == 3
    forged = Signer(origin, b"x" * 32).checkpoint(3, b"r" * 32)
    for bad in (note.replace("\n3\n", "\n4\n"), forged, signer.sign("other\n3\nAA==\n"), ""):
        with pytest.raises(BadNote):
            key.checkpoint(bad)


def test_the_core_audit_profiles_vector():
    names = ("session_id_hash", "request_id_hash", *vcp_chain.DESCRIBED, "audit_level")
    values = ("s", None, "VALID", ["size", "schema"], None, 5, "b", "c", "i", "1.0.0", "m")
    fields = dict(zip(names, (*values, "standard"), strict=True)) | {
        "previous_hash": None,
        "chain_position": 1,
        "created_at": "2026-01-01T00:00:00.000000Z",
    }
    assert vcp_chain.entry_hash(fields).startswith("197c0f87d29b88d0")


def test_a_commitment_is_what_the_manual_says():
    """Sealed logs depend on it."""
    at = datetime(2026, 1, 2, 3, 4, 5, 6, UTC)
    outline = dict.fromkeys(entries.OUTLINE, "é") | {"created_at": "2026-01-02T03:04:05.000006Z"}
    objects = dict.fromkeys(entries.OBJECTS, "é")
    parts = [outline, objects, {"details": {"a": [1], "b": 2}}, {"private": {"private_c": 3}}]
    salts = sha512(b"salt").digest()
    hashes = [
        sha256(salts[16 * n :][:16] + rfc8785.dumps(it)).digest() for n, it in enumerate(parts)
    ]
    for time in (at, at.replace(tzinfo=None)):
        body = entries.Body(["é", "é", time, *"é" * 8, '{"b":2,"private_c":3,"a":[1]}', b"salt"])
        assert body.commitment == sha256(b"".join(hashes)).digest()


@given(st.sets(st.integers(0, 40)))
def test_a_removal_declares_exactly_its_entries(indexes):
    details = {"entries": entries.ranges(sorted(indexes))}
    assert entries.removed_by({"action": entries.REMOVAL, "details": details}) == indexes
    assert entries.removed_by({"action": "topic.created", "details": details}) == set()
