"""The examples, with the sources of their counts. Each fit names its model."""

from dataclasses import dataclass
from typing import Any

_RESULTS = {"+": 1, "-": 0}


@dataclass(frozen=True)
class PublishedExample:
    title: str
    description: str
    citation: str
    job: dict[str, Any]


def _make_dataset(tests: list[str], **populations: dict[str, int]) -> dict[str, Any]:
    """Return `tests` and `data` from counts by pattern, where a pattern has a + or a - for each test."""
    rows = [
        {"population": name, "results": dict(zip(tests, map(_RESULTS.get, pattern), strict=True)), "count": count}
        for name, counts in populations.items()
        for pattern, count in counts.items()
    ]
    return {"tests": tests, "data": rows}


_TUBERCULIN = _make_dataset(
    ["Mantoux", "Tine"],
    school={"++": 14, "+-": 4, "-+": 9, "--": 528},
    sanatorium={"++": 887, "+-": 31, "-+": 37, "--": 367},
)
_RADIOLOGISTS = _make_dataset(
    ["A", "B", "C"], all={"+++": 34, "++-": 12, "+-+": 19, "+--": 23, "-++": 11, "-+-": 59, "--+": 21, "---": 1513}
)
_MELIOIDOSIS = _make_dataset(
    ["culture", "IHA", "IgM_ICT", "IgG_ICT", "ELISA"],
    all={
        "+++++": 69, "++++-": 6, "++-++": 9, "++---": 1, "+-+++": 14, "+-++-": 3, "+-+--": 5, "+--++": 3,
        "+---+": 3, "+----": 6, "-++++": 35, "-+++-": 15, "-++--": 5, "-+-++": 5, "-+-+-": 6, "-+---": 7,
        "--+++": 5, "--++-": 18, "--+--": 25, "---++": 7, "---+-": 11, "----+": 2, "-----": 60,
    },
)  # fmt: skip
_PREGNANCY = _make_dataset(["US", "PAG"], all={"++": 138, "+-": 1, "-+": 10, "--": 113})
_TROUT = _make_dataset(
    ["microscopy", "PCR"], **{"population 1": {"-+": 3, "--": 129}, "population 2": {"++": 3, "-+": 24, "--": 3}}
)
_PLEURITIS_REFERENCES = ["reference 1", "reference 2", "reference 3"]
# The index of each study's reference test, then its counts of ++, +-, -+ and --, with PCR first.
_PLEURITIS_STUDIES = [
    (0, 11, 1, 14, 75), (0, 1, 1, 3, 25), (1, 8, 0, 1, 16), (1, 16, 6, 0, 43), (2, 16, 0, 1, 56), (2, 9, 0, 6, 10),
    (2, 13, 0, 4, 25), (2, 17, 2, 4, 84), (2, 7, 0, 3, 13), (2, 14, 1, 19, 97), (2, 31, 7, 11, 63),
]  # fmt: skip
_PLEURITIS = {
    "tests": ["PCR", *_PLEURITIS_REFERENCES],
    "data": [
        row
        for number, (index, *counts) in enumerate(_PLEURITIS_STUDIES, 1)
        for row in _make_dataset(
            ["PCR", _PLEURITIS_REFERENCES[index]],
            **{f"study {number}": dict(zip(("++", "+-", "-+", "--"), counts, strict=True))},
        )["data"]
    ],
}

_INDEPENDENCE = {"type": "independence"}
_PERFECT_CULTURE_SPECIFICITY = {"specificity": {"culture": {"fixed": 1}}}
_SEROLOGY_RANDOM_EFFECT = {
    "type": "random_effect",
    "dependence": [{"tests": ["IHA", "IgM_ICT", "IgG_ICT", "ELISA"], "class": "diseased"}],
}
_LIMMATHUROTSAKUL = "Limmathurotsakul et al. 2010, PLoS ONE 5:e12485"
_LIM = "Lim et al. 2013, PLoS ONE 8:e79489"


def _make_iha_covariance_model(test: str) -> dict[str, Any]:
    return {"type": "fixed_effect", "dependence": [{"tests": ["IHA", test], "class": "diseased"}]}


EXAMPLES = {
    "hui-walter": PublishedExample(
        "Two tests in two populations",
        "The Mantoux and Tine skin tests for tuberculosis, in a school district and a sanatorium.",
        f"Hui and Walter 1980, Biometrics 36:167-171; analysed in {_LIM}",
        {**_TUBERCULIN, "model": _INDEPENDENCE},
    ),
    "walter-irwig": PublishedExample(
        "Three tests in one population",
        "Three radiologists assess pleural thickening in 1,692 men from asbestos mines and mills.",
        f"Walter and Irwig 1988, J Clin Epidemiol 41:923-937; analysed in {_LIM}",
        {**_RADIOLOGISTS, "model": _INDEPENDENCE},
    ),
    "melioidosis": PublishedExample(
        "Five tests, four of them dependent",
        "Culture and four serological tests in 320 patients, with a random effect on serology in the diseased.",
        _LIMMATHUROTSAKUL,
        {**_MELIOIDOSIS, "model": _SEROLOGY_RANDOM_EFFECT, "priors": _PERFECT_CULTURE_SPECIFICITY},
    ),
    "pregnancy": PublishedExample(
        "Two tests in one population, with informative priors",
        "Ultrasound and a pregnancy-associated glycoprotein ELISA in 262 cows. Informative priors identify the model.",
        "Dufour and Arango Sabogal, course on Bayesian latent class models, exercise 2",
        {
            **_PREGNANCY,
            "model": _INDEPENDENCE,
            "priors": {
                "default": {"beta": [1, 1]},
                "prevalence": {"all": {"mode": 0.42, "below": 0.74, "confidence": 0.975}},
                "sensitivity": {"US": {"beta": [100, 12]}},
                "specificity": {"US": {"beta": [100, 6.2105]}},
            },
        },
    ),
    "meta-analysis": PublishedExample(
        "Eleven studies with imperfect references",
        "PCR for tuberculous pleuritis, against three different references. Its accuracy varies between the studies.",
        "Counts and reference priors from Dendukuri et al. 2012, Biometrics 68:1285-1293, whose own model differs",
        {
            **_PLEURITIS,
            "model": _INDEPENDENCE,
            "effects": [
                {"on": accuracy, "test": "PCR", "by": "population", "hierarchical": True}
                for accuracy in ("sensitivity", "specificity")
            ],
            "priors": {
                "default": {"beta": [1, 1]},
                "pooling": False,
                "sensitivity": {
                    "reference 1": {"beta": [9.2, 13.8]},
                    "reference 2": {"beta": [6.678, 8.162]},
                    "reference 3": {"beta": [50.4, 12.6]},
                },
                "specificity": {name: {"beta": [71.25, 3.75]} for name in _PLEURITIS_REFERENCES},
            },
        },
    ),
    "freedom": PublishedExample(
        "A population that may be free of disease",
        "Microscopy and PCR in two populations of trout, of which the first may not be infected at all.",
        "Enøe et al. 2000, Prev Vet Med 45:61-81; analysed by Branscum, Gardner and Johnson 2005",
        {
            **_TROUT,
            "model": _INDEPENDENCE,
            "priors": {
                "prevalence": {
                    "population 1": {"beta": [1.27, 9.65], "zero_probability": 0.05},
                    "population 2": {"beta": [1.73, 2.71]},
                },
                "sensitivity": {"microscopy": {"beta": [2.82, 2.49]}, "PCR": {"beta": [8.29, 1.81]}},
                "specificity": {"microscopy": {"beta": [15.7, 1.3]}, "PCR": {"beta": [10.69, 2.71]}},
            },
        },
    ),
    "classical": PublishedExample(
        "Classical methods side by side",
        "The melioidosis tests evaluated against culture, against composite references and by maximum likelihood.",
        _LIMMATHUROTSAKUL,
        {
            "analysis": "classical",
            **_MELIOIDOSIS,
            "methods": ["reference", "any_positive", "majority", "latent_class"],
            "reference": "culture",
        },
    ),
    "compare": PublishedExample(
        "Which dependence structure fits?",
        "Four of the models that were compared on the melioidosis data.",
        _LIMMATHUROTSAKUL,
        {
            "analysis": "compare",
            **_MELIOIDOSIS,
            "models": {
                "independence": _INDEPENDENCE,
                "IHA with IgM": _make_iha_covariance_model("IgM_ICT"),
                "IHA with IgG": _make_iha_covariance_model("IgG_ICT"),
                "all serology": _SEROLOGY_RANDOM_EFFECT,
            },
            "priors": _PERFECT_CULTURE_SPECIFICITY,
        },
    ),
    "plan": PublishedExample(
        "How many subjects are needed?",
        "Interval widths by study size, for three tests of assumed accuracy.",
        "The assumed values are illustrative",
        {
            "analysis": "plan",
            "tests": ["PCR", "ELISA", "culture"],
            "assume": {
                "prevalence": {"all": 0.3},
                "sensitivity": {"PCR": 0.9, "ELISA": 0.8, "culture": 0.6},
                "specificity": {"PCR": 0.97, "ELISA": 0.9, "culture": 0.99},
            },
            "sizes": [200, 500, 1000],
            "simulations": 50,
            "target_width": 0.2,
        },
    ),
}
