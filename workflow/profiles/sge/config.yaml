# Needs the `sge` extra. Copy this folder if your site's parallel environment is not `smp`, or if
# it counts memory by another resource than `h_vmem`, which is per slot.
executor: cluster-generic
cluster-generic-submit-cmd: >-
  mkdir -p .snakemake/sge_logs &&
  qsub -terse -cwd -V -S /bin/sh -j y -o .snakemake/sge_logs -N adstage -pe smp {threads}
  -l h_vmem=$(({resources.mem_mb} / {threads}))M -l h_rt=$(({resources.runtime} * 60))
cluster-generic-cancel-cmd: qdel
jobs: 100
# A submission measures up to 100 visits, 8 at a time.
cores: 8
groups:
  measure: measure
group-components:
  measure: 100
# Each retry asks for twice the memory and time.
retries: 2
keep-going: true
rerun-incomplete: true
latency-wait: 60
