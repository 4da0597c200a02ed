"""`python -m goldless.backends.numpy.averaging.precompile`: compile the kernels into their cache."""

from dataclasses import replace

import numpy as np

from goldless.backends.numpy.averaging.start import start_averaging_chains
from goldless.data.dataset import Dataset
from goldless.data.patterns import enumerate_patterns
from goldless.data.scales import OrdinalScale
from goldless.models.priors import LogitNormalPrior
from goldless.study import Priors, SamplerSettings, Study


def compile_kernels() -> None:
    """Call every entry point once, which compiles it or loads it from the cache."""
    dataset = Dataset.from_rows("ABC", ["all"], 0, enumerate_patterns(3), [60, 5, 5, 5, 5, 5, 5, 30])
    study = Study(dataset, Priors.make_default(3, 1)).with_default_dependence()
    settings = SamplerSettings(0, chains=1, warmup=0)
    batch = start_averaging_chains(study, settings, careful=False).draw(1, 1)
    logit_normal = replace(study, priors=replace(study.priors, prevalence=(LogitNormalPrior(0, 1),)))
    start_averaging_chains(logit_normal, settings, careful=False).draw(1, 1)
    graded = Dataset.from_rows("ABC", ["all"], 0, [0, 1, 2], scales={"C": OrdinalScale(("low", "middle", "high"))})
    class_model = replace(study, dataset=graded).model.make_class_model("diseased", graded.patterns)
    class_model.evaluate(np.full((4, 1), 0.5), batch.values[study.model.dependence_rows, 0])
    study.model.compute_count_distribution(batch.values[:, 0], "diseased", (0, 1))


if __name__ == "__main__":
    compile_kernels()
