// Display labels for API keys and parameter names. The report parses the export as JSON, so it must stay valid JSON.

export default {
  "keys": {
    "all_positive": "Positive if all tests are",
    "any_positive": "Positive if any test is",
    "at_least_k": "Positive if at least k tests are",
    "cutoff": "cut-off",
    "estimates.assumption_shifts": "the report’s table of shifts",
    "exclude_judged_test": "Judge each test by a composite of the others",
    "fit": "Bayesian fit (Estimate accuracy)",
    "group_by": "what one subject is",
    "header_row": "the row of headings",
    "latent_class": "Latent class, by maximum likelihood",
    "majority": "Positive if most tests are",
    "map": "Latent class, with priors",
    "model": "Dependence",
    "model.type": "Dependence",
    "sampler.draws": "Draws per chain",
    "sampler.inits": "Starting values",
    "sampler.target_ess": "Effective draws",
    "sampler.time_limit": "Time limit",
    "selection.terms": "the report’s table of dependence terms",
    "spread": "the report’s table of spread"
  },
  "parameters": {
    "sensitivity": "the sensitivity of",
    "specificity": "the specificity of",
    "prevalence": "the prevalence in population",
    "covariance": "the covariance of",
    "loading": "the loading of"
  }
}
