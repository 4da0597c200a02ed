"""Determines which sets of identifiers denote the same patient or specimen."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Sequence
from typing import NamedTuple

from scipy.cluster.hierarchy import DisjointSet


class Identifier(NamedTuple):
    value: str
    kind: Hashable = ""
    """Identifiers of different kinds never match."""
    local_authority: str = ""
    universal_authority: str = ""
    """An OID, a URI or a server's base URL. It takes precedence over `local_authority`."""

    @property
    def has_authority(self) -> bool:
        return bool(self.local_authority or self.universal_authority)


Identity = tuple[Identifier, ...]
"""The identifiers that one segment or resource gives for one entity."""

_MAX_IDENTIFIERS = 20
"""Of one identity. The comparison is quadratic in their number."""
ADDRESS = "address"
"""The kind of a FHIR resource's address. One entity may have several, since bundles invent them."""


def resolve_identities(identities: Sequence[Identity]) -> list[int | None]:
    """Return a positive number for each identity, equal where they share an identifier, or None for an empty one."""
    keys = _find_representatives(dict.fromkeys(identities))
    numbers: dict[Hashable, int] = {}
    number_by_identity = {
        identity: numbers.setdefault(key, len(numbers) + 1) for identity, key in keys.items() if identity
    }
    return [number_by_identity.get(identity) for identity in identities]


def _find_representatives(distinct: Collection[Identity]) -> dict[Identity, Hashable]:
    if all(len(identity) < 2 and not any(i.universal_authority for i in identity) for identity in distinct):
        return {identity: identity for identity in distinct}
    canonical = _canonicalize({identifier for identity in distinct for identifier in identity})
    groups = {identity: [canonical[identifier] for identifier in identity[:_MAX_IDENTIFIERS]] for identity in distinct}
    occurrences = Counter(identifier for group in groups.values() for identifier in set(group))
    linking_groups = [group for group in groups.values() if len(group) > 1 and any(occurrences[i] > 1 for i in group)]
    ambiguous = _find_ambiguous(linking_groups)
    sets = DisjointSet()
    for group in linking_groups:
        reliable = [identifier for identifier in group if identifier not in ambiguous]
        for identifier in reliable:
            sets.add(identifier)
            sets.merge(reliable[0], identifier)

    def get_key(group: list[Identifier]) -> Hashable:
        first = next((identifier for identifier in group if identifier not in ambiguous), None)
        if first is None:
            return frozenset(group)
        return sets[first] if first in sets else first

    return {identity: get_key(group) for identity, group in groups.items()}


def _canonicalize(identifiers: set[Identifier]) -> dict[Identifier, Identifier]:
    """Complete each identifier that lacks a universal authority, if the file pairs it with only one."""

    def get_scope(identifier: Identifier) -> Hashable:
        return identifier.local_authority or (identifier.kind, identifier.value)

    authorities: dict[Hashable, set[str]] = {}
    for identifier in identifiers:
        if identifier.universal_authority:
            authorities.setdefault(get_scope(identifier), set()).add(identifier.universal_authority)
    canonical = {}
    for identifier in identifiers:
        candidates = authorities.get(get_scope(identifier), ())
        authority = identifier.universal_authority or (next(iter(candidates)) if len(candidates) == 1 else "")
        canonical[identifier] = (
            Identifier(identifier.value, identifier.kind, "", authority) if authority else identifier
        )
    return canonical


def _find_ambiguous(groups: Iterable[list[Identifier]]) -> set[Identifier]:
    """Return the identifiers that accompany different values of one other kind, as a placeholder such as 000 does."""
    ambiguous = set()
    first_values: dict[Hashable, frozenset[str]] = {}
    for group in groups:
        values: dict[Hashable, set[str]] = {}
        for other in group:
            if other.kind != ADDRESS:
                values.setdefault(other[1:], set()).add(other.value)
        for identifier in group:
            for namespace, own_values in values.items():
                if first_values.setdefault((identifier, namespace), frozenset(own_values)).isdisjoint(own_values):
                    ambiguous.add(identifier)
    return ambiguous
