"""Effects, freedom from disease, ordinal and continuous tests, and predictions."""

import json

import numpy as np
from playwright.sync_api import expect

SMEAR_LEVELS = ["negative", "scanty", "1+", "2+"]


def make_laboratory_file(subject_count=400):
    rng = np.random.default_rng(1)
    lines = ["id,site,age,grade,culture,smear,Ct"]
    for index in range(subject_count):
        age, site = int(rng.integers(18, 70)), ("north", "south")[index % 2]
        is_diseased = rng.random() < 1 / (1 + np.exp(1.2 - 1.5 * (index % 2) - 0.04 * (age - 44)))
        grade = "probable" if rng.random() < (0.8 if is_diseased else 0.2) else "unlikely"
        culture = "pos" if rng.random() < (0.8 if is_diseased else 0.02) else "neg"
        smear = SMEAR_LEVELS[np.digitize(rng.normal(2 * is_diseased), [0.8, 1.5, 2.2])]
        ct = rng.normal(39 - 9 * is_diseased, 3.5)
        lines.append(f"S{index},{site},{age},{grade},{culture},{smear},{'Undetermined' if ct > 40 else f'{ct:.1f}'}")
    return "\n".join(lines).encode()


def format_estimate(summary, specification=".1%"):
    return "{} {} to {}".format(*(format(summary[key], specification) for key in ("median", "lower", "upper")))


def select_independence(tab):
    tab.click("Advanced")
    tab.get_field("Dependence").select_option(index=1)
    tab.get_field("Backend").select_option("numpy")
    tab.get_field("Effective draws").fill("500")
    tab.get_field("Seed").fill("1")
    tab.click("Simple")


def configure_laboratory_study(tab):
    tab.upload_file(make_laboratory_file())
    tab.get_field("Read smear as").select_option("grades, in order")
    tab.expect_text("400 subjects")
    tab.get_field("Read Ct as").select_option("numbers, low in disease")
    tab.answer_question("more negative")
    tab.page.get_by_text("Use a covariate: age, grade").click()
    tab.get_field("Covariate age").select_option("a number")
    tab.get_field("Covariate grade").select_option("categories")
    tab.expect_text("Covariates: age, grade")
    tab.click("Yes, use this table", "Let the prevalence vary with age")
    tab.get_field("Report by grade").check()
    ct_settings = tab["[data-field='study.scale.=Ct.whole']"]
    ct_settings.get_by_label("Your own cut-offs").fill("35")
    ct_settings.get_by_label("The best cut-off").select_option("reaches a required specificity")
    tab.get_field("Required specificity").fill("95%")
    tab.get_field("Cut-off at 1+").check()


def test_file_with_covariates_and_graded_tests_gives_cutoffs_odds_ratios_and_predictions(tab, server):
    configure_laboratory_study(tab)
    tab.click("Move up 2+")
    tab.get_command()
    job = json.loads(tab.download_file("Download job.json")[1])
    assert job["tests"][1]["levels"] == ["negative", "scanty", "2+", "1+"]
    tab.click("Move up 1+")
    select_independence(tab)
    job_id = tab.run_job()

    estimates = server.get_job(job_id)["result"]["estimates"]
    ct, [effect] = estimates["tests"]["Ct"], estimates["effects"]
    assert ct["best_cutoff"]["criterion"] == "specificity"
    # The simulated Cts differ by 9 with a standard deviation of 3.5, and the odds ratio is exp(0.04).
    assert ct["auc"]["lower"] < 0.9655 < ct["auc"]["upper"]
    assert effect["odds_ratio"]["lower"] < 1.0408 < effect["odds_ratio"]["upper"]
    _, (_, auc, best_cutoff) = tab.get_table_rows("AUC and best cut-off")
    assert auc == format_estimate(ct["auc"], ".3f")
    assert best_cutoff.startswith(ct["best_cutoff"]["label"])
    assert [row[0] for row in tab.get_table_rows("Accuracy")] == [
        "culture",
        "smear positive if ≥\xa01+",
        "Ct positive if ≤\xa035",
    ]
    assert tab.get_table_rows("Odds ratios") == [
        ["Prevalence", "age per unit", format_estimate(effect["odds_ratio"], ".4g")]
    ]
    assert [row[0] for row in tab.get_table_rows("Probability of disease by grade")] == ["probable", "unlikely"]

    tab.page.get_by_text("Probability of disease for a new patient").click()
    form = tab.page.get_by_role("form", name="New patient")
    form.get_by_label("Population").select_option("south")
    form.get_by_label("smear").select_option("2+")
    form.get_by_label("Ct", exact=True).fill(">40")
    tab.click("Calculate the probability")
    expect(form.get_by_role("status")).to_have_text("age: type a number.")
    form.get_by_label("age").fill("60")
    tab.click("Calculate the probability")
    row = {"population": "south", "covariates": {"age": 60}, "results": {"smear": "2+", "Ct": {"above": 40}}}
    [prediction] = server.post(f"/v1/jobs/{job_id}/predictions", {"data": [row]}).json["predictions"]
    expect(form.get_by_role("status")).to_contain_text(format_estimate(prediction["disease_probability"]))
    form.get_by_label("age").fill("61")
    expect(form.get_by_role("status")).to_be_empty()

    tab.select_analysis("Classical methods")
    tab.expect_text("cannot use effects")
    expect(tab["#validation-status"]).to_contain_text("Change how smear and Ct are read")


def test_suggested_effect_is_added_by_one_click(tab, server):
    counts = {"a": (0.5, 0.95), "b": (0.3, 0.45)}
    data = [
        {"population": name, "results": dict(zip("ABCD", results, strict=True)), "count": round(1500 * probability)}
        for name, (prevalence, sensitivity) in counts.items()
        for results in np.ndindex(2, 2, 2, 2)
        if (
            probability := prevalence * np.prod(abs(1 - np.array(results) - [sensitivity, 0.9, 0.9, 0.9]))
            + (1 - prevalence) * np.prod(abs(1 - np.array(results) - 0.03))
        )
    ]
    job = {"tests": list("ABCD"), "data": data, "model": {"type": "independence"}}
    job_id = server.submit_job({**job, "sampler": {"backend": "numpy", "target_ess": 500, "seed": 1}}, wait=60)
    tab.page.goto(f"{server.url}/#job={job_id}")
    expect(tab[".verdict"]).to_contain_text("differ by population")
    expect(tab[".verdict"]).not_to_contain_text("{")
    tab.click("Let the accuracy of A differ by population, and run again")
    rows = tab.get_table_rows("Accuracy of A by population")
    assert [round(float(row[1].partition("%")[0]) / 5) * 5 for row in rows] == [95, 45]
    assert tab.get_job()["effects"] == [{"on": "sensitivity", "test": "A", "by": "population"}]


def test_freedom_from_disease_is_one_checkbox_in_the_simple_view(tab, server):
    tab.set_design(["A", "B", "C"], ["infected", "free"])
    tab.paste_text("70\t0\n9\t0\n9\t0\n3\t2\n9\t0\n3\t2\n3\t2\n94\t194")
    tab.page.get_by_text("Covariates, meta-analysis and freedom from disease").click()
    tab.get_field("Some populations may be free of disease").check()
    select_independence(tab)
    estimates = server.get_job(tab.run_job())["result"]["estimates"]
    assert estimates["freedom"]["free"] > 0.5
    infected, free = tab.get_table_rows("Prevalence")
    assert infected[2] in ("0.0%", "<0.1%")
    assert free[2] == f"{estimates['freedom']['free']:.1%}"
    assert tab.get_table_rows("Share of the populations")[0][1] == format_estimate(estimates["herd_prevalence"])


def make_jobs_with_every_setting():
    rng = np.random.default_rng(1)
    data = [
        {
            "population": "abc"[index % 3],
            "covariates": {"age": int(rng.integers(20)), "10": str(rng.choice(["x", "y", "z"]))},
            "results": {"A": int(rng.integers(2)), "B": int(rng.integers(2)), "C": index % 4, "D": rng.normal()},
        }
        for index in range(90)
    ]
    ordinal = {"name": "C", "mechanism": "m", "type": "ordinal", "levels": [3, 2, 1, 0], "cutoffs": [1]}
    continuous = {"name": "D", "type": "continuous", "direction": "lower", "distribution": "normal", "cutoffs": [-0.5]}
    effects = [
        {"on": "prevalence", "covariate": "age", "reference": 0, "prior": {"normal": [0, 1e-7]}},
        {"on": "sensitivity", "test": "A", "covariate": "10", "reference": "y"},
        {"on": "specificity", "test": "A", "by": "population", "hierarchical": True},
        {"on": "sensitivity", "test": "B", "by": "population"},
    ]
    priors = {
        "prevalence": {"a": {"beta": [1, 9], "zero_probability": 0.2}, "b": {"zero_probability": 0.5}},
        "sensitivity": {"A": {"logit_normal": [0.5, 1]}},
        "specificity": {"B": {"range": [0.4, 1]}},
        "auc": {"D": {"beta": [8, 2]}},
        "herd_prevalence": {"beta": [1, 2]},
    }
    criteria = {
        "C": {"criterion": "sensitivity", "minimum": 0.9},
        "D": {"criterion": "cost", "false_negative_cost": 5, "prevalence": 0.1},
    }
    study = {"tests": ["A", "B", ordinal, continuous], "data": data, "effects": effects, "priors": priors}
    study |= {"alternative_priors": {"vague": {"sensitivity": priors["sensitivity"]}}}
    study |= {"reporting": {"by_covariate": ["10"], "best_cutoff": criteria}}
    models = {"shared": {"type": "independence"}, "none": {"type": "independence", "effects": []}}
    assume = {
        "prevalence": {"a": 0.2, "b": 0.5},
        "sensitivity": {"A": 0.9, "B": 0.8},
        "specificity": {"A": 0.95, "B": 0.9},
        "covariates": {"age": {"normal": [40, 10]}, "10": {"levels": {"y": 0.3, "x": 0.7}}},
        "effects": [
            {"on": "prevalence", "covariate": "age", "odds_ratio": 1.02},
            {**effects[1], "odds_ratios": {"x": 2}},
            {**effects[2], "sd": 0.5},
            {**effects[3], "values": {"a": 0.7, "b": 0.9}},
        ],
        "herd_prevalence": 0.8,
    }
    return [
        {**study, "model": {"type": "independence"}},
        {**study, "analysis": "compare", "models": models},
        {"analysis": "plan", "tests": ["A", "B"], "assume": assume, "effects": effects[:1]},
    ]


def test_restored_job_keeps_every_setting_and_fits_a_phone(tab, server):
    tab.page.set_viewport_size({"width": 320, "height": 640})
    tab.click("Advanced")
    for job in make_jobs_with_every_setting():
        job_id = server.submit_job(job)
        server.post(f"/v1/jobs/{job_id}/cancel")
        tab.page.goto(f"{server.url}/#job={job_id}")
        tab.click("Load its inputs into the form")
        expect(tab["#mismatch"]).to_be_hidden()
        assert {"analysis": "fit", **tab.get_job()} == server.get(f"/v1/jobs/{job_id}/request").json
        assert tab.page.evaluate("document.documentElement.scrollWidth") == 320
