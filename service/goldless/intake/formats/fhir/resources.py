"""Parses FHIR JSON into resources, applies their version history, and checks that a search is complete."""

import codecs
import math
import re
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

import orjson

from goldless.intake.context import ReadContext
from goldless.intake.errors import FileImportError
from goldless.intake.formats.feed_records import NON_PRODUCTION_IDS
from goldless.intake.ledger import RecordDisposition
from goldless.intake.timestamps import parse_timestamp

Json = dict[str, Any]

_RESOURCE_TYPE = re.compile(r"[A-Z][a-z][A-Za-z]+")
_TEST_DATA_LABEL = "HTEST"


@dataclass(slots=True, eq=False)
class Scope:
    """One bundle, or the resources outside any bundle. References are resolved in their own scope first."""

    bundle: Json
    entries_by_url: dict[str, Entry] = field(default_factory=dict)
    is_production: bool = True


@dataclass(slots=True, eq=False)
class Entry:
    resource: Json
    scope: Scope
    base_url: str = ""
    """Of the server, if `fullUrl` gives one."""
    container: Entry | None = None
    superseded_as: RecordDisposition | None = None
    """REPLACED for an older version, and RETRACTED for a deleted resource."""
    is_deletion: bool = False
    _contained: dict[str, Entry] | None = None

    def get_contained(self, local_id: str) -> Entry | None:
        if self._contained is None:
            resources = self.resource.get("contained") or ()
            self._contained = {r.get("id"): Entry(r, self.scope, self.base_url, self) for r in resources}
        return self._contained.get(local_id)

    @property
    def relative_url(self) -> str:
        return f"{self.resource['resourceType']}/{self.resource['id']}" if "id" in self.resource else ""


def split_url(url: str) -> tuple[str, str]:
    """Return the base URL (empty for a relative URL or a URN) and the remainder, without a version."""
    if url.count("/") < 2:
        return "", url
    *base, resource_type, resource_id = url.partition("/_history/")[0].split("/")
    return "/".join(base), f"{resource_type}/{resource_id}"


def parse_documents(text: bytes) -> list[Any]:
    try:
        return [orjson.loads(text)]
    except orjson.JSONDecodeError as error:
        location = f"line {error.lineno}, column {error.colno}"
    documents = []
    for number, line in enumerate(text.split(b"\n"), 1):
        try:
            if line.strip():
                documents.append(orjson.loads(line.removeprefix(codecs.BOM_UTF8)))
        except orjson.JSONDecodeError as error:
            location = f"line {number}, column {error.colno}" if documents else location
            message = f"The JSON is not valid at {location}: correct it there, or export it again."
            raise FileImportError("malformed", message) from None
    return documents


def is_marked_as_test_data(resource: Json) -> bool:
    if not (meta := resource.get("meta")):
        return False
    return any(
        coding.get("code") == _TEST_DATA_LABEL
        or (str(coding.get("system")).endswith("v2-0103") and coding.get("code") in NON_PRODUCTION_IDS)
        for coding in (*(meta.get("security") or ()), *(meta.get("tag") or ()))
    )


class ResourceIndex:
    def __init__(self, documents: list[Any]) -> None:
        self.entries: list[Entry] = []
        """In file order, including contained Observations."""
        self.entries_by_url: dict[str, Entry] = {}
        self._scopes: list[Scope] = []
        self._add_node(documents, Scope({}), "")
        self._apply_history()
        for entry in self.entries:
            if (
                entry.superseded_as is None
                and entry.container is None
                and not entry.is_deletion
                and (url := entry.relative_url)
            ):
                for key in (url, f"{entry.base_url}/{url}") if entry.base_url else (url,):
                    entry.scope.entries_by_url[key] = self.entries_by_url[key] = entry
        self.has_targets = any(entry.resource["resourceType"] != "Observation" for entry in self.entries)
        """False if the file holds only Observations, so that no reference needs a lookup."""

    def _add_node(self, node: Any, scope: Scope, full_url: str) -> None:
        if isinstance(node, list):
            for item in node:
                self._add_node(item, scope, "")
        elif node["resourceType"] == "Bundle":
            self._add_bundle(node, scope)
        elif node["resourceType"] == "Observation" or _RESOURCE_TYPE.fullmatch(node["resourceType"]):
            self.entries.append(entry := Entry(node, scope, split_url(full_url)[0]))
            if full_url:
                scope.entries_by_url[full_url] = self.entries_by_url[full_url] = entry
            if node["resourceType"] == "MessageHeader" and is_marked_as_test_data(node):
                scope.is_production = False
            for resource in node.get("contained") or ():
                if resource.get("resourceType") in ("Observation", "DiagnosticReport"):
                    self.entries.append(Entry(resource, scope, entry.base_url, entry))
        else:
            raise ValueError("resourceType is not the name of a resource")

    def _add_bundle(self, bundle: Json, parent: Scope) -> None:
        self._scopes.append(scope := Scope(bundle, {}, parent.is_production and not is_marked_as_test_data(bundle)))
        for item in bundle.get("entry") or ():
            request, full_url = item.get("request") or {}, item.get("fullUrl") or ""
            if request.get("method") == "DELETE":
                base_url, relative_url = split_url(full_url if "/" in full_url else request["url"])
                resource_type, _, resource_id = relative_url.partition("/")
                meta = {"lastUpdated": (item.get("response") or {}).get("lastModified")}
                marker = {"resourceType": resource_type, "id": resource_id, "meta": meta}
                self.entries.append(Entry(marker, scope, base_url, is_deletion=True))
            elif resource := item.get("resource"):
                self._add_node(resource, scope, full_url)

    def _apply_history(self) -> None:
        """Mark all but the latest version of each resource, and every version of a deleted one."""
        versions_by_url: dict[Hashable, list[Entry]] = {}
        has_deletions = any(entry.is_deletion for entry in self.entries)
        base_urls = {entry.base_url for entry in self.entries if entry.base_url} if has_deletions else set()
        for entry in self.entries:
            is_history = entry.scope.bundle.get("type") == "history"
            if (
                entry.container is None
                and (is_history or has_deletions or "meta" in entry.resource)
                and entry.relative_url
            ):
                # Without a server, unrelated bundles may reuse an id, so the subject must also match.
                is_addressed = entry.base_url or is_history or has_deletions
                subject = (
                    None
                    if is_addressed
                    else (
                        str(entry.resource.get("subject")),
                        str(entry.resource.get("code")),
                        str(entry.resource.get("specimen")),
                        str(entry.resource.get("identifier")),
                    )
                )
                base_url = entry.base_url or (next(iter(base_urls)) if len(base_urls) == 1 else "")
                versions_by_url.setdefault((base_url, entry.relative_url, subject), []).append(entry)
        for versions in versions_by_url.values():
            if len(versions) > 1 and (ranks := _rank_versions(versions)):
                latest_rank = max(ranks)
                is_deleted = versions[ranks.index(latest_rank)].is_deletion
                for entry, rank in zip(versions, ranks, strict=True):
                    if rank < latest_rank:
                        entry.superseded_as = RecordDisposition.RETRACTED if is_deleted else RecordDisposition.REPLACED

    def check_completeness(self, context: ReadContext) -> None:
        """Add a doubt if the file holds only some pages of a search, or resources with elements removed."""
        pages_by_total: dict[Any, list[Json]] = {}
        for scope in self._scopes:
            if scope.bundle.get("type") in ("searchset", "history") or _has_link(scope.bundle, "next"):
                pages_by_total.setdefault(scope.bundle.get("total"), []).append(scope.bundle)
        causes = [cause for total, pages in pages_by_total.items() if (cause := _find_missing_pages(total, pages))]
        resources = [entry.resource for entry in self.entries]
        issues = (issue for r in resources if r["resourceType"] == "OperationOutcome" for issue in r.get("issue") or ())
        if any(
            issue.get("severity") in ("error", "fatal") or issue.get("code") in ("incomplete", "too-costly")
            for issue in issues
        ):
            causes.append("An OperationOutcome reports that the server could not return everything")
        tags = (
            tag
            for r in resources
            if r["resourceType"] == "Observation" and "meta" in r
            for tag in r["meta"].get("tag") or ()
        )
        if any(tag.get("code") == "SUBSETTED" for tag in tags):
            causes.append("Some Observations are tagged SUBSETTED, so the server removed elements from them")
        if causes:
            note = f"{causes[0]}. The file may hold only part of the study."
            message = f"{note} Send every page in full, as a list of bundles or as NDJSON."
            context.add_doubt(FileImportError("partial_feed", message), note, "Count only what is in this file")


def _rank_versions(versions: list[Entry]) -> list[float] | None:
    """Return a number for each version that is larger for later ones, or None if their order is unknown."""
    metas = [entry.resource.get("meta") or {} for entry in versions]
    version_ids = [str(meta.get("versionId")) for meta in metas]
    if all(map(str.isdecimal, version_ids)) and len(set(version_ids)) > 1:
        return list(map(float, version_ids))
    times = [parse_timestamp(str(meta.get("lastUpdated"))) for meta in metas]
    if not any(map(math.isnan, times)) and len(set(times)) > 1:
        return times
    if all(entry.scope.bundle.get("type") == "history" for entry in versions):
        return [-float(position) for position in range(len(versions))]  # A history lists the latest version first.
    return list(map(float, range(len(versions)))) if any(entry.is_deletion for entry in versions) else None


def _has_link(bundle: Json, *relations: str) -> bool:
    return any(link.get("relation") in relations for link in bundle.get("link") or ())


def _find_missing_pages(total: int | None, pages: list[Json]) -> str | None:
    items = [item for page in pages for item in page.get("entry") or ()]
    matches = [item for item in items if (item.get("search") or {}).get("mode") in (None, "match")]
    is_history = pages[0].get("type") == "history"
    match_count = len({id(item) if is_history else item.get("fullUrl") or id(item) for item in matches})
    if total is not None and match_count < total:
        return f"The search matched {total:,} resources, but the file has {match_count:,}"
    if all(_has_link(page, "next") for page in pages) and (total is None or match_count > total):
        return "The last page of the search links to a next page"
    if all(_has_link(page, "previous", "prev") for page in pages) and total is None:
        return "The first page of the search links to a previous page"
    return None
