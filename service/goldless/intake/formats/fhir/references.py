"""Resolves FHIR references to resources and to identities."""

from goldless.intake.formats.fhir.resources import Entry, Json, ResourceIndex, split_url
from goldless.intake.formats.identifiers import ADDRESS, Identifier, Identity

_MAX_LINK_DEPTH = 4


def resolve_reference(index: ResourceIndex, source: Entry, reference: Json | None) -> Entry | None:
    """A local reference resolves in the container, and a relative one against the base URL of `source`."""
    if not reference or not (url := reference.get("reference")):
        return None
    if url.startswith("#"):
        container = source.container or source
        return container if url == "#" else container.get_contained(url[1:])
    if not index.has_targets:
        return None
    base_url, relative_url = split_url(url)
    base_url = base_url or source.base_url
    for entries in (source.scope.entries_by_url, index.entries_by_url):
        target = entries.get(f"{base_url}/{relative_url}") or entries.get(relative_url)
        if target and (not base_url or target.base_url in ("", base_url)):
            return target
    return None


def get_identity(index: ResourceIndex, source: Entry, reference: Json | None, depth: int = 0) -> Identity:
    """Return every identifier of the target. Business identifiers persist across the addresses that bundles invent."""
    if not reference:
        return ()
    url, target = reference.get("reference") or "", resolve_reference(index, source, reference)
    if target is None and "identifier" not in reference and url and not url.startswith("#"):
        base_url, relative_url = split_url(url)
        return (Identifier(relative_url, ADDRESS, "", base_url or source.base_url),)
    resource = target.resource if target else {}
    base_url = (target.base_url if target else split_url(url)[0]) or source.base_url
    identifiers = [
        # Without a system, a value is unique only on its own server.
        Identifier(str(identifier["value"]), "", "", str(identifier.get("system") or base_url))
        for identifier in (*(resource.get("identifier") or ()), reference.get("identifier"))
        if identifier and identifier.get("value")
    ]
    if url.startswith("#"):
        return tuple(identifiers) or _get_contained_identity(index, source, reference, resource)
    if address := (target.relative_url if target else "") or split_url(url)[1]:
        identifiers.append(Identifier(address, ADDRESS, "", base_url))
    for link in resource.get("link") or () if target and depth < _MAX_LINK_DEPTH else ():
        if link.get("type") == "replaced-by":  # A merged patient record.
            return get_identity(index, target, link.get("other"), depth + 1) or tuple(identifiers)  # type: ignore[arg-type]
    return tuple(identifiers) or (
        (Identifier(str(reference["display"]), "display"),) if reference.get("display") else ()
    )


def _get_contained_identity(index: ResourceIndex, source: Entry, reference: Json, resource: Json) -> Identity:
    """Equal copies of a specimen are one specimen if they have one subject. Otherwise the container is the scope."""
    if accession := (resource.get("accessionIdentifier") or {}).get("value"):
        return (Identifier(str(accession), "accession"),)
    subject = source.resource.get("subject")
    is_subject = resource.get("resourceType") != "Specimen" or subject == reference
    scope = (None if is_subject or source.container else get_identity(index, source, subject)) or id(
        source.container or source
    )
    return (Identifier(str(resource), scope),)


def get_display_name(index: ResourceIndex, source: Entry, reference: Json) -> tuple[str, str]:
    """Return the target's name, and its first identifier as a qualifier."""
    resource = target.resource if (target := resolve_reference(index, source, reference)) else {}
    identifier = next(iter(resource.get("identifier") or ()), reference.get("identifier") or {})
    qualifier = str(identifier.get("value") or "")
    return str(resource.get("name") or reference.get("display") or reference.get("reference") or qualifier), qualifier
