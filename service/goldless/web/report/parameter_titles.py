"""Display titles for the names of parameters."""

from collections.abc import Iterator, Mapping

from goldless.presentation.estimates import ByParameter, iterate_parameters

_BLOCK_TITLES = {
    "pooled_mean": "Mean of the logit prevalences",
    "pooled_sd": "SD of the logit prevalences",
    "herd_prevalence": "Share of populations infected",
    "coefficient": "Log odds ratio",
    "population_sensitivity": "Sensitivity in a population",
    "population_specificity": "Specificity in a population",
    "population_shift": "Log odds ratio of a population",
    "sensitivity_sd": "SD of the logit sensitivities",
    "specificity_sd": "SD of the logit specificities",
    "accuracy_correlation": "Correlation of the logit accuracies",
    "auc": "AUC",
    "diseased_sd": "Ratio of the classes' SDs",
    "healthy_mean": "Mean in the healthy",
    "healthy_sd": "SD in the healthy",
}
_COMPOUND_LABEL_BLOCKS = ("coefficient", "population_", "threshold")


def format_parameter_name(name: str, *, is_baseline: bool = False) -> str:
    """Return "AUC: Ct" for `auc[Ct]`. `is_baseline` marks a value that holds only at the covariates' references."""
    block_name, _, label = name.removesuffix("]").partition("[")
    if block_name.startswith(_COMPOUND_LABEL_BLOCKS) and '"' not in label:
        label = label.replace(",", ", ")
    title = _BLOCK_TITLES.get(block_name, block_name.capitalize()) + (" at baseline" if is_baseline else "")
    return f"{title}: {label}" if label else title


def iterate_estimands[T](values: ByParameter[T], aucs: Mapping[str, T] | None) -> Iterator[tuple[str, T]]:
    """Yield the name and the value of each AUC, binary test's accuracy and prevalence."""
    yield from ((f"auc[{test}]", value) for test, value in (aucs or {}).items())
    yield from iterate_parameters(values)
