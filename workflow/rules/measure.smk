rule recon_all:
    output:
        touch(results.visits / "{cohort}/{visit}/{digest}.reconstructed"),
    conda:
        ENVIRONMENT
    threads: 4
    resources:
        mem_mb=growing(16000),
        runtime=growing(960),
    message:
        "Running recon-all for {wildcards.cohort} {wildcards.visit}"
    shell:
        "{PYTHON} -m adstage.workflow visit.reconstruct {output:q} {threads}"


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
        "{PYTHON} -m adstage.workflow visit.measure {output:q}"
