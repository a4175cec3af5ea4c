rule predict:
    input:
        rules.labelled.output,
    output:
        results.work / "predictions/{experiment}.{digest}/{shard}.tsv",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=growing(1500, 700),
        runtime=growing(60, 30),
    shell:
        "{PYTHON} -m adstage.workflow learn.predict {results.root:q}"
        " {wildcards.experiment} {wildcards.shard} {output:q}"


rule score:
    input:
        rules.labelled.output,
        plan.predictions(),
    output:
        touch(plan.done("score")),
        [results.evaluation(name) for name in EVALUATION_TABLES],
    conda:
        ENVIRONMENT
    resources:
        mem_mb=growing(1500, 1000),
        runtime=growing(10, 10),
    shell:
        "{PYTHON} -m adstage.workflow learn.score {results.root:q}"
