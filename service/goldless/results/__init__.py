"""The result of each analysis, as frozen dataclasses.

These declarations are the wire format: `serialization` dumps and loads them, and `goldless.schemas.responses` derives
the published schemas from them. A class's name is its OpenAPI name, so it keeps its spelling once released. A field
that is added to a released type needs a default, so that stored results still load.
"""
