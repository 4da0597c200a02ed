"""POST /v1/reference-bias on a real server."""

from pytest import approx

REQUEST = {
    "prevalence": 0.3,
    "components": [{"sensitivity": 0.7, "specificity": 0.98}] * 3,
    "rule": "any_positive",
    "test": {"sensitivity": 0.9, "specificity": 0.98},
}


def test_published_example_returns_apparent_sensitivity(server):
    response = server.post("/v1/reference-bias", REQUEST)
    assert response.status == 200
    assert response.json["apparent"]["sensitivity"] == approx(0.79, abs=0.005)


def test_invalid_request_error_points_to_field(server):
    response = server.post("/v1/reference-bias", {**REQUEST, "test": {"sensitivity": 90, "specificity": 0.98}})
    assert response.status == 422
    assert "/test/sensitivity" in response.text
    assert server.post("/v1/reference-bias", [REQUEST, REQUEST]).status == 422
