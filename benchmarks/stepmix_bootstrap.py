"""Times StepMix's bootstrap. `benchmarks.bootstrap` runs this file in StepMix's own environment."""

import json
import sys
import time
import warnings
from importlib.metadata import version

import numpy as np
from stepmix.stepmix import StepMix


def main() -> None:
    request = json.load(sys.stdin)
    results = np.array(request["results"], dtype=np.float64)
    warnings.simplefilter("ignore")
    measurement = "binary_nan" if np.isnan(results).any() else "binary"
    start_time = time.process_time()
    model = StepMix(n_components=2, measurement=measurement, random_state=1, verbose=0, progress_bar=0).fit(results)
    draws, _ = model.bootstrap(results, n_repetitions=request["resamples"], progress_bar=False)
    seconds = time.process_time() - start_time
    parameters = model.get_parameters()
    diseased_class = int(parameters["measurement"]["pis"].sum(axis=1).argmax())
    prevalences = draws.reset_index().query(f"param == 'class_weights' and class_no == {diseased_class}")["value"]
    prevalence = [parameters["weights"][diseased_class], *np.quantile(prevalences, [0.025, 0.975])]
    json.dump({"version": version("stepmix"), "seconds": seconds, "prevalence": prevalence}, sys.stdout)


if __name__ == "__main__":
    main()
