rule recon_all:
    output:
        touch(results.visits / "{cohort}/{visit}/{digest}.reconstructed"),
    threads: 4
    resources:
        mem_mb=growing(16000),
        runtime=growing(960),
    params:
        folder=subpath(output[0], parent=True),
    message:
        "Running recon-all for {wildcards.cohort} {wildcards.visit}"
    shell:
        "{PYTHON} -m adstage.workflow reconstruct.reconstruct {results.root:q} {params:q} {threads}"


rule measure:
    input:
        lambda wildcards: plan.prerequisites.get(wildcards.digest, []),
    output:
        results.visits / "{cohort}/{visit}/{digest}.json",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=growing(1500),
        runtime=growing(2),
    message:
        "Measuring {wildcards.cohort} {wildcards.visit}"
    shell:
        "{PYTHON} -m adstage.workflow.measure {output:q}"
