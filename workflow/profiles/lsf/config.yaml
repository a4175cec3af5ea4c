# Needs the `lsf` extra. Name your queue and project with, for example:
#   --default-resources lsf_queue=short lsf_project=lab
executor: lsf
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
