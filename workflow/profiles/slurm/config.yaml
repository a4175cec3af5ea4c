# Needs the `slurm` extra. Name your partition and account with, for example:
#   --default-resources slurm_partition=short slurm_account=lab
executor: slurm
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
